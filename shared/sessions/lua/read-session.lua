-- Reads one session at one moment.
-- KEYS: recent:
-- ARGV: base; token
-- Result: nil, or when it was last seen, its user or nil, its cart as item, count, ..., and its views as
--         item, second, ..., latest first
--@include keys

local token = ARGV[2]
local lastSeen = redis.call('ZSCORE', recent, token)
if not lastSeen then return nil end

local views, cart = ownKeys(token)
return {
  lastSeen,
  redis.call('HGET', logins, token),
  redis.call('HGETALL', cart),
  redis.call('ZREVRANGE', views, 0, -1, 'WITHSCORES'),
}
