-- Reads one session, or one day's visitors, at one moment.
-- KEYS: recent:
-- ARGV: base; then 'session' and its token, or 'visitors' and the day, as 2026-12-25
--@include keys

local read = {}

-- Gives nil, or when it was last seen, its user or nil, its cart as item, count, ..., and its views as
-- item, second, ..., latest first.
function read.session(token)
  local lastSeen = redis.call('ZSCORE', recent, token)
  if not lastSeen then return nil end

  local views, cart = ownKeys(token)
  return {
    lastSeen,
    redis.call('HGET', logins, token),
    redis.call('HGETALL', cart),
    redis.call('ZREVRANGE', views, 0, -1, 'WITHSCORES'),
  }
end

-- Gives the number of distinct users, and 1 if it is exact.
function read.visitors(day)
  local exact, estimate = visitorKeys(day)
  local size = redis.call('SCARD', exact)
  if size <= EXACT_VISITORS then return { size, 1 } end
  return { math.max(size, redis.call('PFCOUNT', estimate)), 0 }
end

return read[ARGV[2]](ARGV[3])
