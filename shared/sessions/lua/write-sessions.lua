-- Applies session events. Each reads all its keys before it writes one, so a key of the wrong type stops the
-- script between two events.
-- KEYS: recent:
-- ARGV: base; now; the second up to which events are too old; 1 for a direct call, else 0; then for each event
--       its type, token and second,
--       and for session.touch: item, user, day, the seconds to keep that day's visitors ('' where absent)
--           for cart.set: item, count, '', ''
--           for session.logout: '', '', '', ''
-- Result: for each event 'applied', 'repeat', or 'ignored' if it is too old or its token has logged out
--@include keys

local now, tooOld, direct = tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4] == '1'
local FIRST, WIDTH = 5, 7
local halving, removedUpTo = unpack(redis.call('HMGET', upkeep, 'cursor', 'removedUpTo'))
removedUpTo = tonumber(removedUpTo) or 0

local renewed = {}
local function countVisitor(user, day, keep)
  if user == '' or tonumber(keep) <= 0 then return end
  local exact, estimate = visitorKeys(day)
  local size = redis.call('SCARD', exact)
  redis.call('PFADD', estimate, user)
  if size <= EXACT_VISITORS then redis.call('SADD', exact, user) end
  if not renewed[day] then
    redis.call('EXPIRE', exact, keep)
    redis.call('EXPIRE', estimate, keep)
    renewed[day] = true
  end
end

local function addView(views, item, time)
  if redis.call('ZADD', views, 'GT', 'CH', time, item) == 0 then return false end
  local trimmed = redis.call('ZREMRANGEBYRANK', views, 0, -VIEWS - 1) > 0
  if trimmed and not redis.call('ZSCORE', views, item) then return false end
  -- A view this old may be a repeat from a session that cleanup has removed.
  if tonumber(time) <= removedUpTo then return true end

  local score = tonumber(redis.call('ZINCRBY', popular, -1, item))
  if halving then
    redis.call('ZADD', halved, 'NX', (score + 1) / 2, item)
    redis.call('ZINCRBY', halved, -1, item)
  end
  return true
end

-- A direct call comes after what is stored, whatever its caller's clock says, and is never redelivered.
local function timeAfter(since, time)
  if direct and tonumber(time) <= since then return string.format('%.3f', since + 0.001) end
  return time
end

local function markSeen(token, time)
  return redis.call('ZADD', recent, 'GT', 'CH', time, token) == 1
end

local function touch(token, time, item, user, day, keep)
  local views = item ~= '' and ownKeys(token)
  if views then
    redis.call('ZCARD', views)
    redis.call('ZCARD', popular)
  end
  local named = false
  if user ~= '' then
    local known = redis.call('HGET', logins, token) or ''
    local since = tonumber(redis.call('HGET', loginTimes, token)) or 0
    time = timeAfter(since, time)
    named = tonumber(time) > since or (tonumber(time) == since and user > known)
  end

  countVisitor(user, day, keep)
  if named then
    redis.call('HSET', logins, token, user)
    redis.call('HSET', loginTimes, token, time)
  end
  local viewed = views and addView(views, item, time)
  return markSeen(token, time) or named or viewed
end

local function setCart(token, time, item, count)
  local _, cart, times = ownKeys(token)
  local held = tonumber(redis.call('HGET', cart, item)) or 0
  local since = tonumber(redis.call('HGET', times, item)) or 0
  time = timeAfter(since, time)
  if tonumber(time) < since or (tonumber(time) == since and tonumber(count) <= held) then return false end

  redis.call('HSET', times, item, time)
  if count == '0' then redis.call('HDEL', cart, item) else redis.call('HSET', cart, item, count) end
  markSeen(token, time)
  return true
end

local function logOut(token, time)
  -- Remembered until every event seen so far is too old to bring the session back.
  local from = math.max(now, tonumber(time), tonumber(redis.call('ZSCORE', recent, token)) or 0)
  removeSessions({ token })
  redis.call('ZADD', logouts, from, token)
  return true
end

local HANDLERS = { ['session.touch'] = touch, ['cart.set'] = setCart, ['session.logout'] = logOut }

local function apply(kind, token, time, item, value, day, keep)
  if tonumber(time) <= tooOld then return 'ignored' end
  if redis.call('ZSCORE', logouts, token) then
    -- The visit happened, whether or not the logout overtook it.
    if kind == 'session.touch' then countVisitor(value, day, keep) end
    return 'ignored'
  end
  return HANDLERS[kind](token, time, item, value, day, keep) and 'applied' or 'repeat'
end

redis.call('ZCARD', recent)
local results = {}
for at = FIRST, #ARGV, WIDTH do
  results[#results + 1] = apply(unpack(ARGV, at, at + WIDTH - 1))
end
return results
