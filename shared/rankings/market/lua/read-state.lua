#!lua flags=no-writes
-- KEYS: the market's switch
-- ARGV: base
-- Result: JSON { lagMs, report, fault }, or nil while the market is off
--@include market

local base = ARGV[1]

if redis.call('EXISTS', KEYS[1]) == 0 then return nil end
local alive = redis.call('GET', base .. 'alive')
return cjson.encode({
  lagMs = (lagOf(base, clockUs())),
  report = redis.call('HGET', base .. 'state', 'report') or nil,
  fault = alive ~= 'ready' and alive ~= 'loading' and alive or nil,
})
