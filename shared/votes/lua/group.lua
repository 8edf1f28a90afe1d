-- Adds articles to groups and removes them.
--
-- KEYS: the id counter
-- ARGV: JSON [{ id, at, add, remove }]
-- Result: for each of the first events: changed, recorded (the latest, but the groups are as before), repeat,
--   missing (no such article) or crowded (too many groups)
--@include article
--@include groups

-- Every change of a score is written to each of the article's groups, so their number needs a bound.
local MAX_GROUPS_CHANGED = 200

return eachEvent(ARGV[1], function(article, event)
  if not article.at then return 'missing' end

  local changes, newer = storedChanges(article), {}
  local function change(list, stamp)
    for group in eachGroup(list) do
      if not changes[group] or stamp > changes[group] then changes[group], newer[group] = stamp, stamp end
    end
  end
  change(event.add, 2 * event.at)
  change(event.remove, 2 * event.at + 1)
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
