-- Loading, changing and saving one article, for the scripts that write.
--@include keys

local WEEK_MS = 7 * 86400000
local VOTE_MS = 432000

-- Lists of groups are joined by ':', which no encoded name contains.
local function eachGroup(list)
  return (list or ''):gmatch('[^:]+')
end

-- `at` is nil if the article has not been posted.
local function loadArticle(id)
  local article = {
    id = id,
    member = 'article:' .. id,
    key = base .. 'article:' .. id,
    posted = base .. 'posted:' .. id,
    grouped = base .. 'grouped:' .. id,
    recounted = base .. 'recounted:' .. id,
    voters = expect('hash', base .. 'ballots:' .. id),
    upVoters = expect('set', base .. 'voted:' .. id),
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

-- Stores the counts. Each group has its own order, which costs a ZADD here; intersecting
-- on demand instead would hold Redis for as long as the group is large.
local function saveCounts(article)
  article.unsaved = false
  local score = scoreOf(article)
  call('HSET', article.key, 'votes', article.counts.up, 'downvotes', article.counts.down)
  call('ZADD', orderKey('score'), score, article.member)
  for group in eachGroup(article.groups) do call('ZADD', orderKey('score', group), score, article.member) end
  -- The set may have been emptied and made anew, which drops its expiry.
  call('PEXPIREAT', article.upVoters, article.expiresAt)
end

-- A voter record is text: the direction that is now counted, then the stamps of the user's votes, latest first.
-- A stamp is 3 x the vote's time, plus 0 for up, 1 for down or 2 for none, so the highest wins, ties included.
-- Older votes are kept because an earlier post may yet arrive, and close the voting before the latest vote.
local DIRECTIONS = { [0] = 'up', 'down', 'none' }
local STAMPS_KEPT = 16

local function parseVoter(record)
  local stamps = {}
  if not record then return 'none', stamps end
  for stamp in record:gmatch('%-?%d+') do stamps[#stamps + 1] = tonumber(stamp) end
  return record:match('%a+'), stamps
end

-- The poster always has a record, so the key is missing only once Redis has expired it.
local function hasVoterRecords(article)
  return call('EXISTS', article.voters) == 1
end

local function isInTime(article, stamp)
  return stamp < 3 * (article.at + WEEK_MS + 1)
end

local function directionOf(article, user, stamps)
  for _, stamp in ipairs(stamps) do
    if isInTime(article, stamp) then return DIRECTIONS[stamp % 3] end
  end
  return user == article.poster and 'up' or 'none'
end

-- Stores a user's record, and counts its direction in place of `counted`. Tells whether that changed the counts.
local function countVoter(article, user, counted, stamps)
  local direction = directionOf(article, user, stamps)
  local record = direction
  for i = 1, math.min(#stamps, STAMPS_KEPT) do record = record .. string.format(' %d', stamps[i]) end
  call('HSET', article.voters, user, record)
  if article.cursor and call('SADD', article.recounted, user) == 1 then
    call('PEXPIREAT', article.recounted, article.expiresAt)
  end
  if direction == counted then return false end

  article.counts[counted] = article.counts[counted] - 1
  article.counts[direction] = article.counts[direction] + 1
  if direction == 'up' then call('SADD', article.upVoters, user) end
  if counted == 'up' then call('SREM', article.upVoters, user) end
  article.unsaved = true
  return true
end

local function startRecount(article)
  article.cursor = '0'
  call('HSET', article.posted, 'cursor', article.cursor)
  call('UNLINK', article.recounted)
end

-- One step of counting an article's voters again, after an earlier post has changed its close or its poster.
-- Counting a voter twice changes nothing, so votes may come between the steps. Gives true once it is complete.
-- A cursor skips fields in any Redis process but the one that gave it, so the scan goes round until
-- `recounted:<id>` holds every voter.
function operations.recount(params)
  local article = loadArticle(params.id)
  if not article.cursor then return true end

  local cursor, records = unpack(call('HSCAN', article.voters, article.cursor, 'COUNT', 200))
  for user, record in pairs(toMap(records)) do countVoter(article, user, parseVoter(record)) end
  if article.unsaved then saveCounts(article) end

  if call('SCARD', article.recounted) < call('HLEN', article.voters) then
    call('HSET', article.posted, 'cursor', cursor)
    return false
  end
  call('HDEL', article.posted, 'cursor')
  call('UNLINK', article.recounted)
  return true
end

local function groupChanges(article)
  return toMap(callForList('HGETALL', article.grouped))
end

-- Works out an article's list of groups. The post's own count as added at the time of the post.
local function groupsAfter(postGroups, postedAt, changes)
  local latest, groups = {}, {}
  for group in eachGroup(postGroups) do latest[group] = 2 * postedAt end
  for group, stamp in pairs(changes) do latest[group] = math.max(stamp, latest[group] or stamp) end
  for group, stamp in pairs(latest) do
    if stamp % 2 == 0 then groups[#groups + 1] = group end
  end
  table.sort(groups)
  return table.concat(groups, ':')
end

-- Checks the keys that `moveToGroups` would write.
local function expectGroups(article, groups)
  for group in eachGroup((article.groups or '') .. ':' .. groups) do
    expect('set', base .. 'group:' .. group)
    expect('zset', orderKey('score', group))
    expect('zset', orderKey('time', group))
  end
end

local function moveToGroups(article, groups)
  local kept = {}
  for group in eachGroup(groups) do
    kept[group] = true
    call('SADD', base .. 'group:' .. group, article.member)
    call('ZADD', orderKey('score', group), scoreOf(article), article.member)
    call('ZADD', orderKey('time', group), article.at / 1000, article.member)
  end
  for group in eachGroup(article.groups) do
    if not kept[group] then
      call('SREM', base .. 'group:' .. group, article.member)
      call('ZREM', orderKey('score', group), article.member)
      call('ZREM', orderKey('time', group), article.member)
    end
  end
  call('HSET', article.posted, 'groups', groups)
  article.groups = groups
end

local TIME_DIGITS = 14
local MS_FROM_1900 = 2208988800000

local function unlistFromPoster(member)
  local place = call('HGET', byPoster, member)
  if not place then return end
  call('ZREM', byPoster .. place:sub(TIME_DIGITS + 1), place:sub(1, TIME_DIGITS) .. member)
  call('HDEL', byPoster, member)
end

local function listUnderPoster(member, poster, at)
  local time, encoded = string.format('%014.0f', at + MS_FROM_1900), encodeId(poster)
  local list = expect('zset', byPoster .. encoded)
  unlistFromPoster(member)
  call('ZADD', list, 0, time .. member)
  call('HSET', byPoster, member, time .. encoded)
end
