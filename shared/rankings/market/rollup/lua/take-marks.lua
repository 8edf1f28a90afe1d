#!lua flags=allow-oom
-- Begins a turn of `rollup`: takes the marks, and lists the questions if they have changed.
--
-- `turn` in the state names the last call that took marks or published, and `process` the Redis that ran it. A caller
-- that finds anything but its own there cannot know what marks were lost: it is new, another has led, a reply was cut,
-- or Redis has restarted or failed over. It must look at every seller and publish every answer.
--
-- KEYS: the market's switch
-- ARGV: base; the caller's last turn; its next
-- Result: JSON, `Taken` in ../rollup.ts
--@include ../../lua/market
--@include ../../../../runtime/redis/lua/scan

local MARKS = 2000
local QUESTION_IDLE_MS = 60000

local base, last, turn = ARGV[1], ARGV[2], ARGV[3]
local state, answers, now, here = base .. 'state', base .. 'answers', clockMs(), processId()

local stored, process, busy, news = unpack(redis.call('HMGET', state, 'turn', 'process', 'busy', 'news'))
local afresh = redis.call('SETNX', KEYS[1], now) == 1 or stored ~= last or process ~= here
local marked = redis.call('SPOP', base .. 'marked', MARKS)
local taken = { now = now, turn = last, afresh = afresh, more = #marked == MARKS, marked = #marked > 0 and marked or nil }
if afresh or #marked > 0 then
  taken.turn = turn
  redis.call('HSET', state, 'turn', turn, 'process', here, 'busy', 1)
elseif not busy then
  redis.call('HSET', state, 'asOf', now)
end
if not afresh then redis.call('PEXPIRE', answers, ANSWERS_MS) end

for _, asker in ipairs(ASKERS) do
  for _, idle in ipairs(redis.call('ZRANGEBYSCORE', base .. 'asked:' .. asker, '-inf', now - QUESTION_IDLE_MS)) do
    forget(base, idle)
    news = true
  end
end
if news or afresh then
  redis.call('HDEL', state, 'news')
  taken.asked = {}
  for _, asker in ipairs(ASKERS) do
    local listed = {}
    for n, text in ipairs(redis.call('ZREVRANGE', base .. 'asked:' .. asker, 0, -1)) do
      listed[n] = { text = text, answered = not afresh and redis.call('HEXISTS', answers, text) == 1 }
    end
    taken.asked[asker] = #listed > 0 and listed or nil
  end
end
return cjson.encode(taken)
