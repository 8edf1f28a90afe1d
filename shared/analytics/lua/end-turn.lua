#!lua flags=allow-oom
-- Ends a turn of `rollup`: records the version of the file, which now has every change that the turn took.
-- KEYS: the market's switch
-- ARGV: base; JSON { last, next: the turn's ids, as in take-dirty.lua; asOf; version; report; channel: to announce a
--       new version on; clears: a seller has been purged, so the published answers must go }
-- Result: 1, or 0 if the turn is no longer the caller's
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
