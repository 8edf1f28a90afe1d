-- Posts articles. Of two posts of one id the earlier stands, and at equal times the lower digest; but an
-- `undated` post wins no tie. A `final` post neither replaces another nor is replaced.
--
-- KEYS: the id counter
-- ARGV: JSON [{ id, at, digest, user, title, link, groups, final, undated }]
-- Result: for each of the first events: changed, repeat, taken (a different post stands), or one of two that
--   ask for recount.lua: replaced (a different post stood until now) and recount
--@include article
--@include ballots
--@include bylines
--@include groups

local now = 1000 * redis.call('TIME')[1]

local function write(article, post)
  local groups = groupsAfter(post.groups, post.at, storedChanges(article))
  expectGroups(article, groups)
  expect('zset', orderKey('time'))

  article.at, article.poster = post.at, post.user
  article.expiresAt = math.max(post.at + WEEK_MS, now) + WEEK_MS
  -- As text, since Redis would write the number with 17 digits.
  local time = tostring(post.at / 1000)
  call('HSET', article.key, 'title', post.title, 'link', post.link, 'poster', post.user, 'time', time)
  call('HSET', article.posted, 'at', post.at, 'digest', post.digest, 'final', post.final and 1 or 0,
    'postGroups', post.groups, 'expiresAt', article.expiresAt)
  call('ZADD', orderKey('time'), time, article.member)
  setByline(article.member, post.user, post.at)
  settle(article, post.user, parseBallot(call('HGET', article.ballots, post.user)))
  call('PEXPIREAT', article.ballots, article.expiresAt)
  moveToGroups(article, groups)
  article.unsaved = true
end

return eachEvent(ARGV[1], function(article, post)
  if not article.at then
    if call('EXISTS', article.key) == 1 then return 'taken' end
    write(article, post)
    return 'changed'
  end

  local digest, final = unpack(call('HMGET', article.posted, 'digest', 'final'))
  digest = tonumber(digest)
  if post.final then return post.at == article.at and post.digest == digest and 'repeat' or 'taken' end

  local precedes = post.at < article.at or (post.at == article.at and not post.undated and post.digest < digest)
  if precedes and final == '0' and hasVoterRecords(article) then
    write(article, post)
    article.cursor = '0'
    call('HSET', article.posted, 'cursor', article.cursor)
    call('UNLINK', article.recounted)
    return post.digest == digest and 'recount' or 'replaced'
  end
  if post.digest ~= digest then return 'taken' end
  return article.cursor and 'recount' or 'repeat'
end)
