#!lua flags=no-writes
-- Reads articles for ../backup.ts, as many as a few milliseconds allow.
--
-- KEYS: the id counter
-- ARGV: the most ballots to give of an article; the ids
-- Result: how many of the ids are done; JSON `Stored`s, or '' if there are none
--@include keys

local VALUES_PER_STEP = 2000
local mostBallots, done, count, articles = tonumber(ARGV[1]), 0, 0, {}

local function listOf(key)
  local flat = redis.call('HGETALL', key)
  count = count + #flat + 2
  return #flat > 0 and flat or nil
end

local function fieldsOf(key)
  local fields, flat = {}, listOf(key) or {}
  for i = 1, #flat, 2 do fields[flat[i]] = flat[i + 1] end
  return fields
end

while done + 1 < #ARGV and count < VALUES_PER_STEP do
  done = done + 1
  local id = ARGV[done + 1]
  local posted, voters = fieldsOf(base .. 'posted:' .. id), redis.call('HLEN', base .. 'ballots:' .. id)
  posted.restoredFrom, posted.cursor = nil, posted.cursor and '0'
  if posted.at and not posted.removed then
    articles[#articles + 1] = {
      id = id,
      article = fieldsOf(base .. 'article:' .. id),
      posted = posted,
      grouped = listOf(base .. 'grouped:' .. id),
      expiresAt = tonumber(posted.expiresAt),
      voters = voters,
      ballots = voters <= mostBallots and listOf(base .. 'ballots:' .. id) or nil,
      isLarge = voters > mostBallots or nil,
    }
  end
end
return { done, #articles > 0 and cjson.encode(articles) or '' }
