-- Writes entries of ../backup.ts. A session or an item that is known here already stays as it is.
-- KEYS: recent:
-- ARGV: base; JSON entries
--@include ../../runtime/backup/lua/write-pieces
--@include keys

local restore = {}

function restore.session(entry)
  local token = entry.id
  if redis.call('ZSCORE', logouts, token) or redis.call('ZADD', recent, 'NX', entry.lastSeen, token) == 0 then return end
  if entry.user then redis.call('HSET', logins, token, entry.user) end
  if entry.namedAt then redis.call('HSET', loginTimes, token, entry.namedAt) end
  local views, cart, cartTimes = ownKeys(token)
  writePiece(views, { type = 'zset', values = entry.views or {} })
  writePiece(cart, { type = 'hash', values = entry.cart or {} })
  writePiece(cartTimes, { type = 'hash', values = entry.cartTimes or {} })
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
  writePiece(exact, { type = 'set', values = entry.values })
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
