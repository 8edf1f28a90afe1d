-- Leases the rows that have been due longest. A leased row is due again when its lease expires, so a worker
-- that dies loses none.
-- KEYS, ARGV: as in rows.lua; then the name of a list; the most rows to look at; the lease
-- Result: the leased rows; when each was due; the rows whose value was removed; 1 if more may be due
--@include rows
local list = LISTS[ARGV[3]]
local limit, lease = tonumber(ARGV[4]), ARGV[5]
local expiry = lease:match('^%S+')

local RECHECK = 0.1
local rows, dueTimes, removed = {}, {}, {}

local due = redis.call('ZRANGEBYSCORE', list, '-inf', ARGV[2], 'WITHSCORES', 'LIMIT', 0, limit)
for i = 1, #due, 2 do
  local row = due[i]
  local held = redis.call('HGET', leases, row)
  if delayOf(row) <= 0 or (list ~= schedule and not redis.call('ZSCORE', schedule, row)) then
    if uncache(row) then removed[#removed + 1] = row end
  elseif held and expiryOf(held) > now then
    -- Scheduled anew during a load. Taking the lease away could starve a row that is scheduled often.
    redis.call('ZADD', list, now + RECHECK, row)
  elseif list == schedule and redis.call('ZSCORE', slow, row) then
    park(row, slow, due[i + 1])
  else
    redis.call('HSET', leases, row, lease)
    redis.call('ZADD', schedule, expiry, row)
    for _, other in ipairs({ retries, alone, slow }) do redis.call('ZREM', other, row) end
    rows[#rows + 1] = row
    dueTimes[#rows] = due[i + 1]
  end
end
return { rows, dueTimes, removed, #due == 2 * limit and 1 or 0 }
