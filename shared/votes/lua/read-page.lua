-- Reads a page of articles, highest first.
--
-- KEYS: the id counter
-- ARGV: 'score' or 'time'; the first and last positions, from 0; optionally a group
-- Result: how many articles all pages hold; the page's articles as in read.lua
--@include read

local order, first, last, group = unpack(ARGV)

local key, articles = orderKey(order, group), {}
for _, member in ipairs(redis.call('ZREVRANGE', key, first, last)) do
  articles[#articles + 1] = readArticle(member:sub(#'article:' + 1))
end
return { redis.call('ZCARD', key), articles }
