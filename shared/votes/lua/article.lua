-- Loading, changing and saving articles, for the scripts that write.
--@include keys

local WEEK_MS = 7 * 86400000
local VOTE_MS = 432000
-- A script takes no further event after this many commands, a few milliseconds' worth.
local COMMAND_BUDGET = 1200

local commands = 0
local function call(...)
  commands = commands + 1
  return redis.call(...)
end

-- Scripts do not roll back, so each key's type is checked before an event's first write.
local checked = {}
local function expect(kind, key)
  if checked[key] then return key end
  local found = call('TYPE', key).ok
  if found ~= kind and found ~= 'none' then
    error('WRONGTYPE ' .. key .. ' is a ' .. found .. ', not a ' .. kind, 0)
  end
  checked[key] = true
  return key
end

local function expectGroup(group)
  expect('set', base .. 'group:' .. group)
  expect('zset', orderKey('score', group))
  expect('zset', orderKey('time', group))
end

-- Lists of groups are joined by ':', which no encoded name contains.
local function eachGroup(list)
  return (list or ''):gmatch('[^:]+')
end

local function loadArticle(id)
  local article = {
    id = id,
    member = 'article:' .. id,
    key = base .. 'article:' .. id,
    posted = base .. 'posted:' .. id,
    grouped = base .. 'grouped:' .. id,
    recounted = base .. 'recounted:' .. id,
    ballots = expect('hash', base .. 'ballots:' .. id),
    voted = expect('set', base .. 'voted:' .. id),
  }
  local shown = call('HMGET', article.key, 'poster', 'votes', 'downvotes')
  local post = call('HMGET', article.posted, 'at', 'expiresAt', 'groups', 'cursor', 'removed')
  article.poster = shown[1]
  article.counts = { up = tonumber(shown[2]) or 0, down = tonumber(shown[3]) or 0, none = 0 }
  article.at, article.expiresAt, article.groups = tonumber(post[1]), tonumber(post[2]), post[3]
  article.cursor, article.removed = post[4], post[5]
  if article.cursor then expect('set', article.recounted) end
  expect('zset', orderKey('score'))
  for group in eachGroup(article.groups) do expect('zset', orderKey('score', group)) end
  return article
end

local function scoreOf(article)
  return (article.at + VOTE_MS * (article.counts.up - article.counts.down)) / 1000
end

-- `ballots` always holds the poster, so it is missing only once Redis has expired it.
local function hasVoterRecords(article)
  return call('EXISTS', article.ballots) == 1
end

-- Stores the counts. The voter set may have been emptied and made anew, so its expiry is set each time.
local function saveCounts(article)
  local score = scoreOf(article)
  call('HSET', article.key, 'votes', article.counts.up, 'downvotes', article.counts.down)
  call('ZADD', orderKey('score'), score, article.member)
  for group in eachGroup(article.groups) do call('ZADD', orderKey('score', group), score, article.member) end
  call('PEXPIREAT', article.voted, article.expiresAt)
end

-- Gives a status for each of the first events of a JSON array, as many as the budget allows. Neighbours about
-- one article share its loading and saving. An event that meets a key of the wrong type gets that error as its
-- status, and the others go on. Any event of a removed article gets `removed`.
local function eachEvent(json, apply)
  local statuses, article = {}, nil
  local function leave()
    if article and article.unsaved then saveCounts(article) end
    article = nil
  end
  local function step(event)
    if article and article.id ~= event.id then leave() end
    article = article or loadArticle(event.id)
    return article.removed and 'removed' or apply(article, event)
  end
  for i, event in ipairs(cjson.decode(json)) do
    local ok, status = pcall(step, event)
    if not ok then
      status = type(status) == 'table' and status.err or status
      if not status:find('WRONGTYPE') then error(status, 0) end
    end
    statuses[i] = status
    if commands >= COMMAND_BUDGET then break end
  end
  leave()
  return statuses
end
