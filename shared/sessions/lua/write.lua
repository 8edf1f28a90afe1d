-- Changes sessions. A key of the wrong type stops the script between two events. Times and counts are passed as
-- text, so that they are stored with the digits that they came with.
--@include keys

local VIEWS_KEPT = 25

-- A day's users: a set, which stops growing once the count is an estimate, and a HyperLogLog of them all.
local function visitorKeys(day)
  local key = base .. 'sessions:visitors:' .. day
  return key, key .. ':estimate'
end

-- These four hold the rules for events and for a restore alike. Each tells whether it changed anything.
local function markSeen(token, time)
  return call('ZADD', recent, 'GT', 'CH', time, token) == 1
end

local function setUser(token, user, time)
  local since = tonumber(call('HGET', loginTimes, token)) or 0
  if tonumber(time) < since then return false end
  if tonumber(time) == since and user <= (call('HGET', logins, token) or '') then return false end
  call('HSET', logins, token, user)
  call('HSET', loginTimes, token, time)
  return true
end

local function addView(views, item, time)
  if call('ZADD', views, 'GT', 'CH', time, item) == 0 then return false end
  return call('ZREMRANGEBYRANK', views, 0, -VIEWS_KEPT - 1) == 0 or call('ZSCORE', views, item) ~= false
end

local function setCount(token, item, count, time)
  local _, cart, times = ownKeys(token)
  local stored, since = tonumber(call('HGET', cart, item)) or 0, tonumber(call('HGET', times, item)) or 0
  if tonumber(time) < since or (tonumber(time) == since and (tonumber(count) or 0) <= stored) then return false end
  call('HSET', times, item, time)
  if count == '0' then call('HDEL', cart, item) else call('HSET', cart, item, count) end
  return true
end

-- The call's parameters: `now`; `idleUpTo`, the time up to which events are too old; `direct`; `exactVisitors`.
local rules
local halving, removedUpTo = unpack(call('HMGET', upkeep, 'cursor', 'removedUpTo'))

local renewed = {}
local function countVisitor(event)
  if not event.day or event.keepFor <= 0 then return end
  local exact, estimate = visitorKeys(event.day)
  local size = call('SCARD', exact)
  call('PFADD', estimate, event.user)
  if size <= rules.exactVisitors then call('SADD', exact, event.user) end
  if renewed[exact] then return end
  renewed[exact] = true
  for _, key in ipairs({ exact, estimate }) do call('EXPIRE', key, event.keepFor) end
end

local function countView(item, time)
  -- A view this old may be a repeat from a session that cleanup has removed.
  if tonumber(time) <= (tonumber(removedUpTo) or 0) then return end
  local score = tonumber(call('ZINCRBY', popular, -1, item))
  if not halving then return end
  call('ZADD', halved, 'NX', (score + 1) / 2, item)
  call('ZINCRBY', halved, -1, item)
end

-- A direct call is never redelivered, so it is dated after the stored time, whatever its caller's clock says.
local function dateAfter(event, times, field)
  local since = tonumber(call('HGET', times, field)) or 0
  if tonumber(event.time) <= since then event.time = string.format('%.3f', since + 0.001) end
end

local handlers = {}

handlers['session.touch'] = function(event)
  local token, views = event.token, event.item and ownKeys(event.token)
  if views then
    expect('zset', views)
    expect('zset', popular)
  end
  if event.user then
    expect('hash', logins)
    expect('hash', loginTimes)
    if rules.direct then dateAfter(event, loginTimes, token) end
  end

  countVisitor(event)
  local named = event.user and setUser(token, event.user, event.time)
  local viewed = views and addView(views, event.item, event.time)
  if viewed then countView(event.item, event.time) end
  return markSeen(token, event.time) or named or viewed
end

handlers['cart.set'] = function(event)
  if rules.direct then dateAfter(event, select(3, ownKeys(event.token)), event.item) end
  local changed = setCount(event.token, event.item, event.count, event.time)
  if changed then markSeen(event.token, event.time) end
  return changed
end

handlers['session.logout'] = function(event)
  -- It is remembered until every event seen so far is too old to bring the session back.
  local from = math.max(rules.now, tonumber(event.time), tonumber(call('ZSCORE', recent, event.token)) or 0)
  removeSessions({ event.token })
  call('ZADD', logouts, from, event.token)
  return true
end

local function apply(event)
  if tonumber(event.time) <= rules.idleUpTo then return 'ignored' end
  if call('ZSCORE', logouts, event.token) then
    -- The visit happened, whether or not the logout overtook it.
    countVisitor(event)
    return 'ignored'
  end
  return handlers[event.type](event) and 'applied' or 'repeat'
end

-- Answers every event with a `Status` of ../write.ts.
function operations.apply(params)
  rules = params
  expect('zset', recent)
  local statuses = {}
  for i, event in ipairs(params.events) do statuses[i] = apply(event) end
  return statuses
end

local restore = {}

function restore.session(entry)
  local token, counts, times = entry.id, toMap(entry.cart), toMap(entry.cartTimes)
  local views, cart, cartTimes = ownKeys(token)
  if call('ZSCORE', logouts, token) then return end
  markSeen(token, entry.lastSeen)
  if entry.user then setUser(token, entry.user, entry.namedAt or '0') end
  for item, time in pairs(toMap(entry.views)) do addView(views, item, time) end
  -- An item with no time was put there by another program, and its count may be any text.
  for item, count in pairs(counts) do
    if not times[item] and call('HEXISTS', cartTimes, item) == 0 then call('HSETNX', cart, item, count) end
  end
  -- An item with a time and no count was taken out of the cart.
  for item, time in pairs(times) do setCount(token, item, counts[item] or '0', time) end
end

function restore.logouts(entry)
  for token, time in pairs(toMap(entry.values)) do
    removeSessions({ token })
    call('ZADD', logouts, 'GT', time, token)
  end
end

-- An item that is known here keeps its count, since views cannot be told apart.
function restore.popular(entry)
  for item, score in pairs(toMap(entry.values)) do call('ZADD', popular, 'NX', score, item) end
end

function restore.visitors(entry)
  local exact, estimate = visitorKeys(entry.day)
  for _, user in ipairs(entry.values) do call('SADD', exact, user) end
  if entry.estimate then
    local given = estimate .. ':restored'
    call('SET', given, (entry.estimate:gsub('..', function(hex) return string.char(tonumber(hex, 16)) end)))
    call('PFMERGE', estimate, given)
    call('DEL', given)
  end
  if entry.expiresAt < 0 then return end
  for _, key in ipairs({ exact, estimate }) do call('PEXPIREAT', key, entry.expiresAt) end
end

function restore.upkeep(entry)
  for _, field in ipairs({ 'period', 'removedUpTo' }) do
    if entry[field] > (tonumber(call('HGET', upkeep, field)) or 0) then call('HSET', upkeep, field, entry[field]) end
  end
end

-- Writes entries of ../backup.ts.
function operations.restore(params)
  return eachItem(params.items, function(entry) restore[entry.kind](entry) end)
end

return runOperation()
