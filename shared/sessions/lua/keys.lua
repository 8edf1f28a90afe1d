-- The session keys, and their removal. Every script takes `recent:` as KEYS[1] and the base as ARGV[1].
local recent, base = KEYS[1], ARGV[1]
local logins, popular = base .. 'login:', base .. 'viewed:'
-- hash: token -> when its user was last named
local loginTimes = base .. 'sessions:login-times'
-- zset: logged-out token -> the second from which it is remembered
local logouts = base .. 'sessions:logouts'
-- zset: the halved copy of `viewed:`, while a rescaling builds it
local halved = base .. 'sessions:halved'
-- hash: `period`, the last one rescaled; `cursor`, while halving, the rank to copy next; `removedUpTo`, the
-- latest activity that cleanup has forgotten
local upkeep = base .. 'sessions:upkeep'

--@include ../../runtime/redis/lua/encode
--@include ../../runtime/redis/lua/wrong-type

-- A token is a credential, so no error may show it.
function shownKey(key)
  for _, start in ipairs({ popular, base .. 'cart:', base .. 'sessions:cart-times:' }) do
    if #key > #start and key:sub(1, #start) == start then return start .. '<token>' end
  end
  return key
end

-- How many of its latest views a session keeps.
local VIEWS = 25

-- A session's own keys: its views, its cart, and when each item was last set, removed ones included.
local function ownKeys(token)
  local name = encodeId(token)
  return popular .. name, base .. 'cart:' .. name, base .. 'sessions:cart-times:' .. name
end

-- A day's users: a set that stops growing past EXACT_VISITORS, and a HyperLogLog of them all.
local EXACT_VISITORS = 10000
local function visitorKeys(day)
  local key = base .. 'sessions:visitors:' .. day
  return key, key .. ':estimate'
end

-- Removes sessions with all that they own.
local function removeSessions(tokens)
  local keys = {}
  for _, token in ipairs(tokens) do
    -- Another program may put an empty token in `recent:`, and its views would be `viewed:` itself.
    if token ~= '' then
      local n = #keys
      keys[n + 1], keys[n + 2], keys[n + 3] = ownKeys(token)
    end
  end
  -- These fail on a key of the wrong type before anything is removed.
  redis.call('HLEN', logins)
  redis.call('HLEN', loginTimes)

  redis.call('ZREM', recent, unpack(tokens))
  redis.call('HDEL', logins, unpack(tokens))
  redis.call('HDEL', loginTimes, unpack(tokens))
  if #keys > 0 then redis.call('UNLINK', unpack(keys)) end
end
