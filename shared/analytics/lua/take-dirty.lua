#!lua flags=allow-oom
-- Begins a turn of `rollup`: takes sellers out of the dirty set.
--
-- In the state, `turn` names the last call that took sellers or ended a turn, and `process` the Redis that ran it. If
-- these are not the caller's own, sellers may have been lost from the set: the caller is new, another has led, a reply
-- was cut, or Redis has restarted or failed over. The caller must then start `afresh`, and look at every seller.
--
-- KEYS: the market's switch
-- ARGV: base; the caller's last turn; its next
-- Result: JSON, `Taken` in ../rollup.ts
--@include ../../rankings/market/lua/market
--@include ../../runtime/redis/lua/scan

local PER_CALL = 2000

local base, last, turn = ARGV[1], ARGV[2], ARGV[3]
local state, now, here = base .. 'state', digits(clockUs()), processId()

local stored, process, busy = unpack(redis.call('HMGET', state, 'turn', 'process', 'busy'))
local afresh = redis.call('SETNX', KEYS[1], now) == 1 or stored ~= last or process ~= here
local dirty = redis.call('SPOP', base .. 'marked', PER_CALL)
local taken = { now = now, turn = last, afresh = afresh, more = #dirty == PER_CALL, dirty = #dirty > 0 and dirty or nil }
if afresh or #dirty > 0 then
  taken.turn = turn
  redis.call('HSET', state, 'turn', turn, 'process', here, 'busy', 1)
elseif not busy then
  redis.call('HSET', state, 'asOf', now)
end
keepAnswers(base)
return cjson.encode(taken)
