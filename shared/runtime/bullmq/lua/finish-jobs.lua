-- Completes and removes jobs from take-jobs.lua, delays those that asked for it, and puts the others back at the front
-- for BullMQ's own worker. A job whose lock has run out belongs to the stall check, and is left alone.
--
-- KEYS: the queue's wait list, active list, meta, events, marker, stall candidates, delayed and prioritized jobs
-- ARGV: the start of its job keys; lock token; JSON {delayed job's id: when it is due};
--       how many of the ids that follow are completed; the ids
local wait, active, meta, events, marker, candidates, delayed, prioritized = unpack(KEYS)
local prefix, token, dueAt, lastCompleted = ARGV[1], ARGV[2], cjson.decode(ARGV[3]), 4 + ARGV[4]
-- BullMQ's score for a delayed job is its time, shifted by 12 bits.
local SCORE_PER_MS = 4096

-- Or the next stall check would search the active list for each of them.
redis.call('SREM', candidates, unpack(ARGV, 5))

for i = 5, #ARGV do
  local id = ARGV[i]
  local key = prefix .. id
  local lock = key .. ':lock'
  if redis.call('GET', lock) == token and redis.call('LREM', active, '-1', id) == 1 then
    if i <= lastCompleted then
      redis.call('DEL', lock, key, key .. ':logs', key .. ':dependencies', key .. ':processed', key .. ':failed', key .. ':unsuccessful')
      redis.call('XADD', events, '*', 'event', 'completed', 'jobId', id, 'returnvalue', 'null', 'prev', 'active')
    elseif dueAt[id] then
      redis.call('DEL', lock)
      -- As if never started, so that take-jobs.lua takes it again.
      redis.call('HDEL', key, 'ats')
      redis.call('ZADD', delayed, dueAt[id] * SCORE_PER_MS, id)
      redis.call('ZADD', marker, 'LT', dueAt[id], '1')
      redis.call('XADD', events, '*', 'event', 'delayed', 'jobId', id, 'delay', dueAt[id])
    else
      redis.call('DEL', lock)
      redis.call('RPUSH', wait, id)
      redis.call('ZADD', marker, '0', '0')
      redis.call('XADD', events, '*', 'event', 'waiting', 'jobId', id, 'prev', 'active')
    end
  end
end
if redis.call('EXISTS', wait, active, prioritized) == 0 then redis.call('XADD', events, '*', 'event', 'drained') end
redis.call('XTRIM', events, 'MAXLEN', '~', redis.call('HGET', meta, 'opts.maxLenEvents') or 10000)
