-- Each poster's own list of articles, from which timelines are merged. An entry is the post time, as 14 digits,
-- and then the article's member, so a list stands as `time:` does, and a walk can go on from an entry.
--@include keys
--@include ../../runtime/redis/lua/encode

local bylines = base .. 'bylines:'
local TIME_DIGITS = 14
local MS_FROM_1900 = 2208988800000

local function dropByline(member)
  local byline = redis.call('HGET', bylines, member)
  if not byline then return end
  redis.call('ZREM', bylines .. byline:sub(TIME_DIGITS + 1), byline:sub(1, TIME_DIGITS) .. member)
  redis.call('HDEL', bylines, member)
end

local function setByline(member, poster, at)
  local time, encoded = string.format('%014.0f', at + MS_FROM_1900), encodeId(poster)
  dropByline(member)
  redis.call('ZADD', bylines .. encoded, 0, time .. member)
  redis.call('HSET', bylines, member, time .. encoded)
end
