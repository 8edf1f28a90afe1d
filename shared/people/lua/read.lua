#!lua flags=no-writes
-- Reads a user, a part of a list, or some users' names.
--
-- KEYS: people:all
-- ARGV: 'user' and an id; or 'list', its kind and id, and the first and last positions from 0; or 'names' and JSON ids
-- Result: JSON { name, tags, following, followers }, { total, items } or { items }, where an item is { user, name }
--@include keys

local function withNames(users)
  local items = {}
  for i, user in ipairs(users) do
    items[i] = { user = user, name = redis.call('HGET', keyOf('people:profile', user), 'name') }
  end
  -- cjson would write an empty array as an object.
  return #items > 0 and items or nil
end

local reads = {}

function reads.user(user)
  local name, tags = unpack(redis.call('HMGET', keyOf('people:profile', user), 'name', 'tags'))
  local following, followers = keyOf('following', user), keyOf('followers', user)
  return { name = name, tags = tags, following = redis.call('ZCARD', following), followers = redis.call('ZCARD', followers) }
end

function reads.list(kind, id, first, last)
  local key = keyOf(kind, id)
  return { total = redis.call('ZCARD', key), items = withNames(redis.call('ZRANGE', key, first, last)) }
end

function reads.names(users)
  return { items = withNames(cjson.decode(users)) }
end

return cjson.encode(reads[ARGV[1]](unpack(ARGV, 2)))
