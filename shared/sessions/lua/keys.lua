-- The keys of the sessions domain. Times are in seconds.
--@include ../../runtime/redis/lua/domain

local recent = base .. 'recent:' --                  zset: token -> its last activity
local logins = base .. 'login:' --                   hash: token -> user
local loginTimes = base .. 'sessions:login-times' -- hash: token -> when its user was last named
local logouts = base .. 'sessions:logouts' --        zset: logged-out token -> from when it is remembered
local popular = base .. 'viewed:' --                 zset: item -> its views, negated
local halved = base .. 'sessions:halved' --          zset: the halved copy of `viewed:`, while it is being built
-- hash: `period`, the last one rescaled; `cursor`, while halving, the rank to copy next; `removedUpTo`, the
-- latest activity of any session that cleanup has removed
local upkeep = base .. 'sessions:upkeep'

-- A session's own keys: its views, its cart, and when each item was last set, removed ones included.
local function ownKeys(token)
  local name = encodeId(token)
  return popular .. name, base .. 'cart:' .. name, base .. 'sessions:cart-times:' .. name
end

-- A token is a credential, so no error may show it.
function shownKey(key)
  for _, start in ipairs({ ownKeys('') }) do
    if #key > #start and key:sub(1, #start) == start then return start .. '<token>' end
  end
  return key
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
  expect('hash', logins)
  expect('hash', loginTimes)

  call('ZREM', recent, unpack(tokens))
  call('HDEL', logins, unpack(tokens))
  call('HDEL', loginTimes, unpack(tokens))
  if #keys > 0 then call('UNLINK', unpack(keys)) end
end
