-- Sets profiles, follows and unfollows. Each is a register in which the greatest event stands, so neither order nor
-- repeats matter, and every list changes in the same step as the register.
--
-- KEYS: people:all
-- ARGV: how many a user may follow; JSON [{ user, target, stamp } or { user, at, name, folded, tags }]
-- Result: for each of the first events: applied, repeat, full (follows too many) or a WRONGTYPE error
--@include keys

local mostFollowed = tonumber(ARGV[1])
-- No further event is taken after this many commands, a few milliseconds' worth.
local COMMAND_BUDGET = 1200

local commands = 0
local function call(...)
  commands = commands + 1
  return redis.call(...)
end

-- Other programs may well use such names as user:<id>, and a script does not roll back.
local function wrongType(kind, key)
  local found = call('TYPE', key).ok
  return found ~= kind and found ~= 'none' and 'WRONGTYPE ' .. key .. ' is a ' .. found .. ', not a ' .. kind
end

local function list(key, member, listed)
  if listed then return call('ZADD', key, '0', member) end
  return call('ZREM', key, member)
end

local function relate(event)
  local user, target = event.user, event.target
  local stamps = keyOf('people:follows', user)
  local stamp, before = tonumber(event.stamp), tonumber(call('HGET', stamps, target))
  if before and before >= stamp then return 'repeat' end

  local follows = stamp % 2 == 0
  if follows ~= (before ~= nil and before % 2 == 0) then
    local following, followers = keyOf('following', user), keyOf('followers', target)
    local fault = wrongType('zset', following) or wrongType('zset', followers)
    if fault then return fault end
    if follows and call('ZCARD', following) >= mostFollowed then return 'full' end

    list(following, target, follows)
    list(followers, user, follows)
    local back = tonumber(call('HGET', keyOf('people:follows', target), user))
    if back and back % 2 == 0 then
      list(keyOf('people:friends', user), target, follows)
      list(keyOf('people:friends', target), user, follows)
    end
  end
  call('HSET', stamps, target, event.stamp)
  list(everyone, user, true)
  return 'applied'
end

-- Lua's own comparison follows the server's locale.
local function sortsAfter(a, b)
  local at = 1
  while at <= #a and a:byte(at) == b:byte(at) do at = at + 1 end
  commands = commands + at / 8
  return (a:byte(at) or -1) > (b:byte(at) or -1)
end

local function beats(profile, other)
  if profile.at ~= other.at then return tonumber(profile.at) > tonumber(other.at) end
  if profile.name ~= other.name then return sortsAfter(profile.name, other.name) end
  return profile.tags ~= other.tags and sortsAfter(profile.tags, other.tags)
end

local function index(user, profile, listed)
  if profile.name ~= '' then list(keyOf('people:named', profile.folded), user, listed) end
  for _, tag in ipairs(cjson.decode(profile.tags)) do list(keyOf('people:tagged', tag), user, listed) end
end

local function setProfile(profile)
  local user = profile.user
  local key, shown = keyOf('people:profile', user), keyOf('user', user)
  local before = {}
  before.at, before.name, before.folded, before.tags = unpack(call('HMGET', key, 'at', 'name', 'folded', 'tags'))
  if before.at and not beats(profile, before) then return 'repeat' end
  local fault = wrongType('hash', shown)
  if fault then return fault end

  if before.at then index(user, before, false) end
  index(user, profile, true)
  call('HSET', key, 'at', profile.at, 'name', profile.name, 'folded', profile.folded, 'tags', profile.tags)
  call('HSET', shown, 'name', profile.name, 'tags', profile.tags)
  if profile.name == '' then call('HDEL', shown, 'name') end
  list(everyone, user, true)
  return 'applied'
end

local statuses = {}
for i, event in ipairs(cjson.decode(ARGV[2])) do
  statuses[i] = event.target and relate(event) or setProfile(event)
  if commands >= COMMAND_BUDGET then break end
end
return statuses
