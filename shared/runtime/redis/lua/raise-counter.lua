#!lua flags=allow-oom
-- Raises a counter that falls only if Redis loses data.
-- KEYS: the counter. ARGV: the caller's last reading; '1' if it has recorded the loss.
-- Returns the new reading, or 0, changing nothing, for a loss that is yet to be recorded.
local counter, seen, recorded = KEYS[1], tonumber(ARGV[1]), ARGV[2] == '1'
-- Jumps past every other process's reading too, so that none reports the same loss after it was acknowledged.
local LEAP = 1000000

local fall = seen - (tonumber(redis.call('GET', counter)) or 0)
if fall <= 0 then return redis.call('INCR', counter) end
return recorded and redis.call('INCRBY', counter, string.format('%d', fall + LEAP)) or 0
