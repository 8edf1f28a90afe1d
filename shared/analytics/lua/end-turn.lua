#!lua flags=allow-oom
-- Ends a turn of `rollup`: names the version that has all the marks it took, unless the turn is no longer the caller's.
-- KEYS: the market's switch
-- ARGV: base; JSON { last and next: turns, as in take-marks.lua; asOf; version; report; clears: a seller may have been
--       purged; channel: to announce a new version on }
-- Result: 1, or 0 if nothing was stored
local base, given = ARGV[1], cjson.decode(ARGV[2])
local state = base .. 'state'

local turn, version = unpack(redis.call('HMGET', state, 'turn', 'version'))
if turn ~= given.last then return 0 end
if given.clears then
  redis.call('UNLINK', base .. 'published', base .. 'publishedAt')
  redis.call('HSET', state, 'cleared', given.asOf)
end
redis.call('HSET', state, 'turn', given.next, 'asOf', given.asOf, 'version', given.version, 'report', given.report)
redis.call('HDEL', state, 'busy')
if version ~= given.version then redis.call('PUBLISH', given.channel, 'market') end
return 1
