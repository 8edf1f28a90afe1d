-- Each group has its own orders, kept current by every write. That costs a ZADD per group when a score
-- changes; intersecting on demand instead would hold Redis for as long as the group is large.

local function storedChanges(article)
  local changes, flat = {}, call('HGETALL', article.grouped)
  for i = 1, #flat, 2 do changes[flat[i]] = tonumber(flat[i + 1]) end
  commands = commands + #flat / 4
  return changes
end

-- Works out the article's groups, as a list. The post's own groups count as added at the time of the post.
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

local function expectGroups(article, groups)
  for group in eachGroup(article.groups) do expectGroup(group) end
  for group in eachGroup(groups) do expectGroup(group) end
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
