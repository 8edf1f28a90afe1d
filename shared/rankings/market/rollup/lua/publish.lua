#!lua flags=allow-oom
-- Ends a turn of `rollup`: stores the answers that have changed, unless the turn is no longer the caller's.
-- KEYS: the market's switch
-- ARGV: base; JSON { last and next: turns, as in take-marks.lua; asOf; report; afresh: drop all other answers;
--       busy: some marks are still in hand; channel: to announce a change on, if there was one };
--       then question and answer in pairs, '' to drop one
-- Result: 1, or 0 if nothing was stored
--@include ../../lua/market

local base, given = ARGV[1], cjson.decode(ARGV[2])
local state, answers = base .. 'state', base .. 'answers'

if redis.call('HGET', state, 'turn') ~= given.last then return 0 end
if given.afresh then redis.call('UNLINK', answers) end
for at = 3, #ARGV, 2 do
  local question, answer = ARGV[at], ARGV[at + 1]
  if answer == '' then
    forget(base, question)
  elseif redis.call('ZSCORE', base .. 'asked:operator', question) or redis.call('ZSCORE', base .. 'asked:strangers', question) then
    redis.call('HSET', answers, question, answer)
  end
end
redis.call('PEXPIRE', answers, ANSWERS_MS)
redis.call('HSET', state, 'turn', given.next, 'asOf', given.asOf, 'report', given.report)
if given.busy then redis.call('HSET', state, 'busy', 1) else redis.call('HDEL', state, 'busy') end
if given.channel then redis.call('PUBLISH', given.channel, 'market') end
return 1
