-- Reads articles for the two scripts that answer readers.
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
