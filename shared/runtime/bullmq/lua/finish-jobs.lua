-- Completes and removes jobs from take-jobs.lua, and puts the others back at the front for BullMQ's own
-- worker. A job whose lock has run out belongs to the stall check, and is left alone.
--
-- KEYS: the queue's wait list, active list, meta, events, marker and stall candidates
-- ARGV: the start of its job keys; lock token; how many of the ids that follow are completed; the ids
local wait, active, meta, events, marker, candidates = unpack(KEYS)
local prefix, token, lastCompleted = ARGV[1], ARGV[2], 3 + ARGV[3]

-- Or the next stall check would search the active list for each of them.
redis.call('SREM', candidates, unpack(ARGV, 4))

for i = 4, #ARGV do
  local id = ARGV[i]
  local key = prefix .. id
  local lock = key .. ':lock'
  if redis.call('GET', lock) == token and redis.call('LREM', active, '-1', id) == 1 then
    if i <= lastCompleted then
      redis.call('DEL', lock, key, key .. ':logs', key .. ':dependencies', key .. ':processed', key .. ':failed', key .. ':unsuccessful')
      redis.call('XADD', events, '*', 'event', 'completed', 'jobId', id, 'returnvalue', 'null', 'prev', 'active')
    else
      redis.call('DEL', lock)
      redis.call('RPUSH', wait, id)
      redis.call('ZADD', marker, '0', '0')
      redis.call('XADD', events, '*', 'event', 'waiting', 'jobId', id, 'prev', 'active')
    end
  end
end
redis.call('XTRIM', events, 'MAXLEN', '~', redis.call('HGET', meta, 'opts.maxLenEvents') or 10000)
