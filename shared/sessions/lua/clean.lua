-- One step of cleanup. It picks and removes in one go, so a session touched meanwhile is never picked.
-- KEYS: recent:
-- ARGV: base; now; the second up to which a session is idle; the most sessions to keep; the most to remove
-- Result: the numbers of sessions and of logouts removed
--@include keys

local now, idleUpTo, limit, step = tonumber(ARGV[2]), ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5])

local idle, surplus = redis.call('ZCOUNT', recent, '-inf', idleUpTo), redis.call('ZCARD', recent) - limit
local sessions = math.min(step, math.max(idle, surplus))
local forgotten = math.min(step, redis.call('ZCOUNT', logouts, '-inf', idleUpTo))
local removedUpTo = tonumber(redis.call('HGET', upkeep, 'removedUpTo')) or 0

if sessions > 0 then
  local tokens = redis.call('ZRANGE', recent, 0, sessions - 1)
  local latest = tonumber(redis.call('ZSCORE', recent, tokens[sessions]))
  removeSessions(tokens)
  -- No later than now, or one session dated ahead would stop views from being counted.
  redis.call('HSET', upkeep, 'removedUpTo', math.max(removedUpTo, math.min(latest, now)))
end
if forgotten > 0 then redis.call('ZREMRANGEBYRANK', logouts, 0, forgotten - 1) end
return { sessions, forgotten }
