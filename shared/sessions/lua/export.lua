#!lua flags=no-writes
-- Reads sessions for ../backup.ts, each at one moment, as many as a few milliseconds allow.
-- KEYS: recent:
-- ARGV: base; the tokens
-- Result: how many of the tokens are done; JSON entries, or '' if there are none
--@include keys

local VALUES_PER_STEP = 2000
local done, count, entries = 0, 0, {}

local function listOf(...)
  local flat = redis.call(...)
  count = count + #flat + 4
  return #flat > 0 and flat or nil
end

while done + 1 < #ARGV and count < VALUES_PER_STEP do
  done = done + 1
  local token = ARGV[done + 1]
  local lastSeen, views, cart, cartTimes = redis.call('ZSCORE', recent, token), ownKeys(token)
  if lastSeen then
    entries[#entries + 1] = {
      kind = 'session',
      id = token,
      lastSeen = lastSeen,
      user = redis.call('HGET', logins, token) or nil,
      namedAt = redis.call('HGET', loginTimes, token) or nil,
      views = listOf('ZRANGE', views, 0, -1, 'WITHSCORES'),
      cart = listOf('HGETALL', cart),
      cartTimes = listOf('HGETALL', cartTimes),
    }
  end
end
return { done, #entries > 0 and cjson.encode(entries) or '' }
