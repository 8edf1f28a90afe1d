#!lua flags=no-writes
-- KEYS: the market's switch
-- ARGV: base
-- Result: JSON { lagMs, report }, or nil while the market is off
--@include market

local base = ARGV[1]

if redis.call('EXISTS', KEYS[1]) == 0 then return nil end
return cjson.encode({ lagMs = lagOf(base, clockMs()), report = redis.call('HGET', base .. 'state', 'report') or nil })
