#!lua flags=no-writes
-- Reads articles, for ../read.ts and ../backup.ts.
--@include keys

-- Gives a `StoredArticle` of ../read.ts, or nil if there is no such article.
local function readArticle(id)
  local member = 'article:' .. id
  local score = call('ZSCORE', orderKey('score'), member)
  if not score then return nil end
  local fields = call('HMGET', base .. member, 'title', 'link', 'poster', 'time', 'votes', 'downvotes')
  local groups, cursor = unpack(call('HMGET', base .. 'posted:' .. id, 'groups', 'cursor'))
  return { id = id, fields = fields, score = score, groups = groups or '', recounting = cursor ~= false }
end

function operations.articles(params)
  return eachItem(params.items, readArticle)
end

-- The articles at the positions `first` to `last` of an order, highest first, and how many it has in all.
function operations.page(params)
  local key, items = orderKey(params.order, params.group), {}
  for _, member in ipairs(call('ZREVRANGE', key, params.first, params.last)) do
    items[#items + 1] = readArticle(member:sub(#'article:' + 1))
  end
  return { total = call('ZCARD', key), items = items[1] and items }
end

-- For each poster, the size of their list and up to `count` of its members, newest first, from below `before`.
function operations.posterLists(params)
  return eachItem(params.items, function(wanted)
    local key, from = byPoster .. wanted.poster, wanted.before and '(' .. wanted.before or '+'
    -- This is not counted as work, so that the first round of 500 posters takes one call.
    local size = redis.call('ZCARD', key)
    local members = size > 0 and callForList('ZREVRANGEBYLEX', key, from, '-', 'LIMIT', '0', params.count) or nil
    return { size = size, members = members }
  end)
end

-- ../backup.ts reads the records of an article with more voters than this in steps.
local MOST_VOTERS = 300

local function exportArticle(id)
  local posted, voters = toMap(callForList('HGETALL', base .. 'posted:' .. id)), base .. 'ballots:' .. id
  if not posted.at or posted.removed then return nil end
  -- A cursor means nothing to another Redis, so an unfinished recount starts again there.
  posted.restoredFrom, posted.cursor = nil, posted.cursor and '0'
  local count = call('HLEN', voters)
  return {
    id = id,
    article = toMap(callForList('HGETALL', base .. 'article:' .. id)),
    posted = posted,
    grouped = callForList('HGETALL', base .. 'grouped:' .. id),
    expiresAt = tonumber(posted.expiresAt),
    voters = count,
    ballots = count <= MOST_VOTERS and callForList('HGETALL', voters) or nil,
    isLarge = count > MOST_VOTERS or nil,
  }
end

function operations.export(params)
  return eachItem(params.items, exportArticle)
end

return runOperation()
