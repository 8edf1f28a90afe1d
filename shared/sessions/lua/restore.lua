-- Writes entries of ../backup.ts. Of two users, views or counts in a cart the later stands, and at equal times the
-- one that is here. A popular item that is known here keeps its count, since views cannot be told apart.
-- KEYS: recent:
-- ARGV: base; JSON entries
--@include keys

local restore = {}

local function isLater(time, times, field)
  local stored = redis.call('HGET', times, field)
  return not stored or tonumber(time or 0) > tonumber(stored)
end

function restore.session(entry)
  local token = entry.id
  if redis.call('ZSCORE', logouts, token) then return end
  redis.call('ZADD', recent, 'GT', entry.lastSeen, token)
  if entry.user and isLater(entry.namedAt, loginTimes, token) then
    redis.call('HSET', logins, token, entry.user)
    if entry.namedAt then redis.call('HSET', loginTimes, token, entry.namedAt) end
  end

  local views, cart, cartTimes = ownKeys(token)
  local viewed, counts, times = entry.views or {}, entry.cart or {}, entry.cartTimes or {}
  for i = 1, #viewed, 2 do redis.call('ZADD', views, 'GT', viewed[i + 1], viewed[i]) end
  redis.call('ZREMRANGEBYRANK', views, 0, -VIEWS - 1)

  -- An item with a time and no count was taken out of the cart.
  local later = {}
  for i = 1, #times, 2 do
    later[times[i]] = isLater(times[i + 1], cartTimes, times[i])
    if later[times[i]] then
      redis.call('HSET', cartTimes, times[i], times[i + 1])
      redis.call('HDEL', cart, times[i])
    end
  end
  for i = 1, #counts, 2 do
    if later[counts[i]] or isLater(0, cartTimes, counts[i]) then redis.call('HSETNX', cart, counts[i], counts[i + 1]) end
  end
end

function restore.logouts(entry)
  for i = 1, #entry.values, 2 do
    removeSessions({ entry.values[i] })
    redis.call('ZADD', logouts, 'GT', entry.values[i + 1], entry.values[i])
  end
end

function restore.popular(entry)
  for i = 1, #entry.values, 2 do redis.call('ZADD', popular, 'NX', entry.values[i + 1], entry.values[i]) end
end

function restore.visitors(entry)
  local exact, estimate = visitorKeys(entry.day)
  for _, user in ipairs(entry.values) do redis.call('SADD', exact, user) end
  if entry.estimate then
    local given = estimate .. ':restored'
    redis.call('SET', given, (entry.estimate:gsub('..', function(hex) return string.char(tonumber(hex, 16)) end)))
    redis.call('PFMERGE', estimate, given)
    redis.call('DEL', given)
  end
  if entry.expiresAt < 0 then return end
  for _, key in ipairs({ exact, estimate }) do redis.call('PEXPIREAT', key, entry.expiresAt) end
end

function restore.upkeep(entry)
  for _, field in ipairs({ 'period', 'removedUpTo' }) do
    if entry[field] > (tonumber(redis.call('HGET', upkeep, field)) or 0) then redis.call('HSET', upkeep, field, entry[field]) end
  end
end

for _, entry in ipairs(cjson.decode(ARGV[2])) do restore[entry.kind](entry) end
