-- One step of giving a byline to each article that has none, newest first. Posts and removals shift the positions
-- between steps, so only the count decides the end.
--
-- KEYS: the id counter
-- ARGV: the position in `time:` to look at, from the newest
-- Result: the next position, which is 0 after the oldest; or nil once every article has a byline
--@include bylines

local ARTICLES_PER_STEP = 200

if countUnlisted() <= 0 then return nil end

local first = tonumber(ARGV[1])
local articles = redis.call('ZREVRANGE', orderKey('time'), first, first + ARTICLES_PER_STEP - 1, 'WITHSCORES')
for i = 1, #articles, 2 do
  local member, seconds = articles[i], articles[i + 1]
  if redis.call('HEXISTS', bylines, member) == 0 then
    -- What another program has put in `time:` has no poster. It is listed under one that nobody can follow.
    setByline(member, redis.call('HGET', base .. member, 'poster') or '%', seconds * 1000)
  end
end
return #articles == 2 * ARTICLES_PER_STEP and first + ARTICLES_PER_STEP or 0
