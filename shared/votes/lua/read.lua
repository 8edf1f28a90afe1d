-- Reads some articles, or a page of them, highest first.
--
-- KEYS: the id counter
-- ARGV: 'articles' and their ids; or 'score' or 'time', the first and last positions from 0, and optionally a group
-- Result: those of the articles that exist; or how many articles all pages hold, and the page's articles
--@include keys

-- Gives id, score, groups, cursor, title, link, poster, time, votes, downvotes; or nothing if there is no such article.
local function readArticle(id)
  local member = 'article:' .. id
  local score = redis.call('ZSCORE', orderKey('score'), member)
  if not score then return nil end
  local fields = redis.call('HMGET', base .. member, 'title', 'link', 'poster', 'time', 'votes', 'downvotes')
  local groups, cursor = unpack(redis.call('HMGET', base .. 'posted:' .. id, 'groups', 'cursor'))
  return { id, score, groups, cursor, unpack(fields) }
end

local articles = {}

if ARGV[1] == 'articles' then
  for i = 2, #ARGV do articles[#articles + 1] = readArticle(ARGV[i]) end
  return articles
end

local order, first, last, group = unpack(ARGV)
local key = orderKey(order, group)
for _, member in ipairs(redis.call('ZREVRANGE', key, first, last)) do
  articles[#articles + 1] = readArticle(member:sub(#'article:' + 1))
end
return { redis.call('ZCARD', key), articles }
