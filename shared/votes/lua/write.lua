-- Changes articles. Each event type has an operation, which answers every event with a `Status` of ../write.ts.
--@include article

-- Makes an operation of a function that applies one event to its article. Events of one article that come
-- together share its loading and saving.
local function onArticles(apply)
  return function(params)
    local article
    local statuses = eachEvent(params.items, function(event)
      if not article or article.id ~= event.id then
        if article and article.unsaved then saveCounts(article) end
        article = loadArticle(event.id)
      end
      return article.removed and 'removed' or apply(article, event)
    end)
    if article and article.unsaved then saveCounts(article) end
    return statuses
  end
end

local function storePost(article, post)
  local groups = groupsAfter(post.groups, post.at, groupChanges(article))
  expectGroups(article, groups)
  expect('zset', orderKey('time'))

  listUnderPoster(article.member, post.user, post.at)
  article.at, article.poster = post.at, post.user
  article.expiresAt = math.max(post.at + WEEK_MS, 1000 * call('TIME')[1]) + WEEK_MS
  -- As text, since Redis would write the number with 17 digits.
  local time = tostring(post.at / 1000)
  call('HSET', article.key, 'title', post.title, 'link', post.link, 'poster', post.user, 'time', time)
  call('HSET', article.posted, 'at', post.at, 'digest', post.digest, 'final', post.final and 1 or 0,
    'postGroups', post.groups, 'expiresAt', article.expiresAt)
  call('ZADD', orderKey('time'), time, article.member)
  countVoter(article, post.user, parseVoter(call('HGET', article.voters, post.user)))
  call('PEXPIREAT', article.voters, article.expiresAt)
  moveToGroups(article, groups)
  article.unsaved = true
end

-- Of two posts of one id the earlier counts, and at equal times the lower digest, but an `undated` post wins no
-- tie. A `final` post neither replaces another nor is replaced.
operations['article.post'] = onArticles(function(article, post)
  if not article.at then
    if call('EXISTS', article.key) == 1 then return 'taken' end
    storePost(article, post)
    return 'changed'
  end

  local digest, final = unpack(call('HMGET', article.posted, 'digest', 'final'))
  digest = tonumber(digest)
  if post.final then return post.at == article.at and post.digest == digest and 'repeat' or 'taken' end

  local precedes = post.at < article.at or (post.at == article.at and not post.undated and post.digest < digest)
  if precedes and final == '0' and hasVoterRecords(article) then
    storePost(article, post)
    startRecount(article)
    return post.digest == digest and 'recount' or 'replaced'
  end
  if post.digest ~= digest then return 'taken' end
  return article.cursor and 'recount' or 'repeat'
end)

-- Every change of a score is written to each of the article's groups, so their number needs a bound.
local MAX_GROUPS_CHANGED = 200

operations['article.group'] = onArticles(function(article, event)
  if not article.at then return 'missing' end

  local changes, newer = groupChanges(article), {}
  for group, stamp in pairs(event.stamps) do
    if not changes[group] or stamp > tonumber(changes[group]) then changes[group], newer[group] = stamp, stamp end
  end
  if not next(newer) then return 'repeat' end

  local count = 0
  for _ in pairs(changes) do count = count + 1 end
  if count > MAX_GROUPS_CHANGED then return 'crowded' end
  local groups = groupsAfter(call('HGET', article.posted, 'postGroups'), article.at, changes)
  expectGroups(article, groups)

  for group, stamp in pairs(newer) do call('HSET', article.grouped, group, stamp) end
  if groups == article.groups then return 'recorded' end
  moveToGroups(article, groups)
  return 'changed'
end)

operations['article.remove'] = onArticles(function(article)
  expectGroups(article, '')
  expect('zset', orderKey('time'))
  local removed = expect('zset', base .. 'removed:')

  unlistFromPoster(article.member)
  moveToGroups(article, '')
  call('ZREM', orderKey('score'), article.member)
  call('ZREM', orderKey('time'), article.member)
  call('UNLINK', article.key, article.posted, article.grouped, article.recounted, article.voters, article.upVoters)
  call('HSET', article.posted, 'removed', 1)
  call('ZADD', removed, 0, article.id)
  article.removed = true
  return 'changed'
end)

operations['vote'] = onArticles(function(article, vote)
  if not article.at then return 'missing' end
  article.open = article.open or hasVoterRecords(article)
  if not article.open then return 'expired' end
  if not isInTime(article, vote.stamp) then return 'closed' end

  local counted, stamps = parseVoter(call('HGET', article.voters, vote.user))
  local place = 1
  while stamps[place] and stamps[place] > vote.stamp do place = place + 1 end
  if stamps[place] == vote.stamp then return 'repeat' end

  table.insert(stamps, place, vote.stamp)
  if countVoter(article, vote.user, counted, stamps) then return 'changed' end
  return place == 1 and 'recorded' or 'repeat'
end)

-- Advances the counter to the next number that no article has, and gives it; or nil after 500 that are in use.
function operations.nextId()
  for _ = 1, 500 do
    local id = string.format('%d', call('INCR', counter))
    if call('EXISTS', base .. 'article:' .. id) == 0 then return id end
  end
end

-- Voter records gather under `restoring:`, so that an article appears whole or not at all.
local function restoreEntry(entry, exportId)
  if entry.counter then
    if entry.counter > (tonumber(call('GET', counter)) or 0) then call('SET', counter, entry.counter) end
    return 'done'
  end
  local stored = loadArticle(entry.id)
  if stored.removed then return 'done' end
  if call('EXISTS', stored.key, stored.posted) > 0 then
    if call('HGET', stored.posted, 'restoredFrom') ~= exportId then return 'taken' end
    return entry.article and stored.cursor and 'recount' or 'done'
  end

  local draft = base .. 'restoring:' .. entry.id .. ':' .. exportId
  local voters, upVoters = draft .. ':ballots', draft .. ':voted'
  for user, record in pairs(toMap(entry.ballots)) do
    call('HSET', voters, user, record)
    if record:find('^up') then call('SADD', upVoters, user) end
  end
  for _, key in ipairs({ voters, upVoters }) do call('PEXPIREAT', key, entry.expiresAt) end
  if not entry.article then return 'done' end

  local isOpen = entry.expiresAt > (call('TIME')[1] + 1) * 1000
  if isOpen and call('HLEN', voters) ~= entry.voters then return 'lost' end
  if call('EXISTS', voters) == 1 then call('RENAME', voters, stored.voters) end
  if call('EXISTS', upVoters) == 1 then call('RENAME', upVoters, stored.upVoters) end
  for field, value in pairs(entry.article) do call('HSET', stored.key, field, value) end
  for field, value in pairs(entry.posted) do call('HSET', stored.posted, field, value) end
  if entry.grouped then call('HSET', stored.grouped, unpack(entry.grouped)) end
  call('HSET', stored.posted, 'restoredFrom', exportId)

  local article = loadArticle(entry.id)
  call('ZADD', orderKey('time'), entry.article.time, article.member)
  listUnderPoster(article.member, article.poster, article.at)
  moveToGroups(article, article.groups)
  saveCounts(article)
  return article.cursor and 'recount' or 'done'
end

-- Writes entries of ../backup.ts. Answers each with done, recount (done, but its votes need one), taken (Redis has
-- the article from elsewhere) or lost (voter records of earlier entries are missing).
function operations.restore(params)
  return eachItem(params.items, function(entry) return restoreEntry(entry, params.exportId) end)
end

return runOperation()
