-- Sets profiles, follows and unfollows. For each the greatest event is kept, so neither order nor repeats matter,
-- and every list changes in the same step as that event is stored.
--@include keys

local function setListed(key, member, listed)
  if listed then return call('ZADD', key, '0', member) end
  return call('ZREM', key, member)
end

local function isFollow(stamp)
  return stamp ~= nil and stamp % 2 == 0
end

local function setFollow(event, params)
  local user, target = event.user, event.target
  local stamps = keyOf('people:follows', user)
  local stamp, before = tonumber(event.stamp), tonumber(call('HGET', stamps, target))
  if before and before >= stamp then return 'repeat' end

  local follows = isFollow(stamp)
  if follows ~= isFollow(before) then
    -- Other programs may well use these names, and user:<id> too, so their types are checked.
    local following = expect('zset', keyOf('following', user))
    local followers = expect('zset', keyOf('followers', target))
    if follows and call('ZCARD', following) >= params.maxFollows then return 'full' end

    setListed(following, target, follows)
    setListed(followers, user, follows)
    if isFollow(tonumber(call('HGET', keyOf('people:follows', target), user))) then
      setListed(keyOf('people:friends', user), target, follows)
      setListed(keyOf('people:friends', target), user, follows)
    end
  end
  call('HSET', stamps, target, event.stamp)
  setListed(everyone, user, true)
  return 'applied'
end

-- Compares by bytes, since Lua's own comparison follows the server's locale.
local function sortsAfter(a, b)
  local at = 1
  while at <= #a and a:byte(at) == b:byte(at) do at = at + 1 end
  work = work + at / 8
  return (a:byte(at) or -1) > (b:byte(at) or -1)
end

local function beats(profile, other)
  if profile.at ~= other.at then return tonumber(profile.at) > tonumber(other.at) end
  if profile.name ~= other.name then return sortsAfter(profile.name, other.name) end
  return profile.tags ~= other.tags and sortsAfter(profile.tags, other.tags)
end

local function setIndexed(user, profile, listed)
  if profile.name ~= '' then setListed(keyOf('people:named', profile.folded), user, listed) end
  for _, tag in ipairs(cjson.decode(profile.tags)) do setListed(keyOf('people:tagged', tag), user, listed) end
end

local function setProfile(profile)
  local user = profile.user
  local key = keyOf('people:profile', user)
  local before = toMap(call('HGETALL', key))
  if before.at and not beats(profile, before) then return 'repeat' end
  local shown = expect('hash', keyOf('user', user))

  if before.at then setIndexed(user, before, false) end
  setIndexed(user, profile, true)
  call('HSET', key, 'at', profile.at, 'name', profile.name, 'folded', profile.folded, 'tags', profile.tags)
  call('HSET', shown, 'name', profile.name, 'tags', profile.tags)
  if profile.name == '' then call('HDEL', shown, 'name') end
  setListed(everyone, user, true)
  return 'applied'
end

local handlers = { ['user.set'] = setProfile, follow = setFollow, unfollow = setFollow }

-- Answers each event with a `Status` of ../write.ts.
function operations.apply(params)
  return eachEvent(params.items, function(event) return handlers[event.type](event, params) end)
end

return runOperation()
