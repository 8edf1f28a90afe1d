#!lua flags=no-writes
-- Reads people, for ../read.ts.
--@include keys

function operations.user(params)
  local name, tags = unpack(call('HMGET', keyOf('people:profile', params.user), 'name', 'tags'))
  local following = call('ZCARD', keyOf('following', params.user))
  local followers = call('ZCARD', keyOf('followers', params.user))
  return { name = name or '', tags = tags or '[]', following = following, followers = followers }
end

function operations.names(params)
  local items = {}
  for i, user in ipairs(params.users) do
    items[i] = { user = user, name = call('HGET', keyOf('people:profile', user), 'name') or '' }
  end
  return { items = items[1] and items }
end

-- The users at the positions `first` to `last` of a list, with their names, and how many it has in all.
function operations.list(params)
  local key = keyOf(params.kind, params.id)
  local page = operations.names({ users = call('ZRANGE', key, params.first, params.last) })
  return { total = call('ZCARD', key), items = page.items }
end

-- Reads up to `most` members of several lists, the first of them from above `after`. Also gives how many of the
-- lists it read to their end.
function operations.members(params)
  local members, finished, from = {}, 0, params.after and '(' .. params.after or '-'
  for _, id in ipairs(params.ids) do
    local count = #members
    local found = call('ZRANGEBYLEX', keyOf(params.kind, id), from, '+', 'LIMIT', 0, params.most - count)
    for i, member in ipairs(found) do members[count + i] = member end
    if #members == params.most then break end
    finished, from = finished + 1, '-'
  end
  return { finished = finished, members = members[1] and members }
end

return runOperation()
