-- Writes entries of ../backup.ts. Ballots gather under `restoring:`, so an article appears whole or not at all.
-- posted:<id> then has the export's id in `restoredFrom`.
--
-- KEYS: the id counter
-- ARGV: the export's id; JSON entries
-- Result: for each entry done, recount (done, but it needs recount.lua), taken (it is stored from elsewhere) or
--   lost (ballots of earlier entries are missing)
--@include article
--@include bylines
--@include groups

local exportId = ARGV[1]

local function restore(entry)
  if entry.counter then
    if entry.counter > (tonumber(call('GET', KEYS[1])) or 0) then call('SET', KEYS[1], entry.counter) end
    return 'done'
  end
  local stored = loadArticle(entry.id)
  if stored.removed then return 'done' end
  if call('EXISTS', stored.key, stored.posted) > 0 then
    if call('HGET', stored.posted, 'restoredFrom') ~= exportId then return 'taken' end
    return entry.article and stored.cursor and 'recount' or 'done'
  end

  local draft = base .. 'restoring:' .. entry.id .. ':' .. exportId
  local ballots, voted, given = draft .. ':ballots', draft .. ':voted', entry.ballots or {}
  for i = 1, #given, 2 do
    call('HSET', ballots, given[i], given[i + 1])
    if given[i + 1]:find('^up') then call('SADD', voted, given[i]) end
  end
  for _, key in ipairs({ ballots, voted }) do call('PEXPIREAT', key, entry.expiresAt) end
  if not entry.article then return 'done' end

  local isOpen = entry.expiresAt > (call('TIME')[1] + 1) * 1000
  if isOpen and call('HLEN', ballots) ~= entry.voters then return 'lost' end
  if call('EXISTS', ballots) == 1 then call('RENAME', ballots, stored.ballots) end
  if call('EXISTS', voted) == 1 then call('RENAME', voted, stored.voted) end
  for field, value in pairs(entry.article) do call('HSET', stored.key, field, value) end
  for field, value in pairs(entry.posted) do call('HSET', stored.posted, field, value) end
  if entry.grouped then call('HSET', stored.grouped, unpack(entry.grouped)) end
  call('HSET', stored.posted, 'restoredFrom', exportId)

  local article = loadArticle(entry.id)
  call('ZADD', orderKey('time'), entry.article.time, article.member)
  setByline(article.member, article.poster, article.at)
  moveToGroups(article, article.groups)
  saveCounts(article)
  return article.cursor and 'recount' or 'done'
end

local statuses = {}
for i, entry in ipairs(cjson.decode(ARGV[2])) do statuses[i] = restore(entry) end
return statuses
