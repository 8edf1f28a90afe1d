#!lua flags=allow-oom
-- Begins a turn of `rollup`: takes the marks.
--
-- `turn` in the state names the last call that took marks or ended a turn, and `process` the Redis that ran it. A caller
-- that finds anything but its own there cannot know what marks were lost: it is new, another has led, a reply was cut,
-- or Redis has restarted or failed over. It must look at every seller.
--
-- KEYS: the market's switch
-- ARGV: base; the caller's last turn; its next
-- Result: JSON, `Taken` in ../rollup.ts
--@include ../../rankings/market/lua/market
--@include ../../runtime/redis/lua/scan

local MARKS = 2000

local base, last, turn = ARGV[1], ARGV[2], ARGV[3]
local state, now, here = base .. 'state', digits(clockUs()), processId()

local stored, process, busy = unpack(redis.call('HMGET', state, 'turn', 'process', 'busy'))
local afresh = redis.call('SETNX', KEYS[1], now) == 1 or stored ~= last or process ~= here
local marked = redis.call('SPOP', base .. 'marked', MARKS)
local taken = { now = now, turn = last, afresh = afresh, more = #marked == MARKS, marked = #marked > 0 and marked or nil }
if afresh or #marked > 0 then
  taken.turn = turn
  redis.call('HSET', state, 'turn', turn, 'process', here, 'busy', 1)
elseif not busy then
  redis.call('HSET', state, 'asOf', now)
end
keepAnswers(base)
return cjson.encode(taken)
