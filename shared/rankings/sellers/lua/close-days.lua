#!lua flags=allow-oom
-- One step of closing a seller's old days.
-- KEYS: the seller's meta
-- ARGV: base; the zone and the gaps that the caller worked from, or ''; JSON, `Step` in ../retention.ts
-- Result: the number of orders removed; nothing if the seller is locked or has changed meanwhile
--@include ../../lua/seller
--@include ../../lua/cached
--@include ../../lua/lock

local meta, base, step = KEYS[1], ARGV[1], cjson.decode(ARGV[4])

local zone, gaps, filling = unpack(redis.call('HMGET', meta, 'zone', 'gaps', 'filling'))
if redis.call('EXISTS', meta) == 0 or isLocked(meta) or filling then return nil end
if (zone or '') ~= ARGV[2] or (gaps or '') ~= ARGV[3] then return nil end
-- Reading every key first fails on a wrong type before anything is written.
for _, name in ipairs({ ':rest', ':totals' }) do redis.call('HLEN', base .. name) end
for _, name in ipairs({ ':days', ':unmatched' }) do redis.call('ZCARD', base .. name) end
allChanged(base)

local function add(key, field, added)
  if redis.call('HINCRBY', key, field, added) == 0 then redis.call('HDEL', key, field) end
end

local orders = 0
if step.gaps then redis.call('HSET', meta, 'gaps', step.gaps) end
for _, removal in ipairs(step.removals or {}) do
  if redis.call('HGET', removal.key, removal.field) == removal.value then
    redis.call('HDEL', removal.key, removal.field)
    if removal.key ~= base .. ':rest' then orders = orders + 1 end
    if removal.unmatched then redis.call('ZREM', base .. ':unmatched', removal.field) end
    for _, figure in ipairs(removal.figures) do add(base .. ':rest', 'closed:' .. figure[1], figure[2]) end
  end
end
for _, day in ipairs(step.days or {}) do
  for _, name in ipairs({ 'orders', unpack(FIGURES) }) do
    add(base .. ':totals', 'dropped:' .. name, redis.call('HGET', base .. ':totals', day .. ':' .. name) or 0)
    redis.call('HDEL', base .. ':totals', day .. ':' .. name)
  end
  for _, figure in ipairs(FIGURES) do redis.call('UNLINK', dayLeaderboard(base, day, figure)) end
  redis.call('ZREM', base .. ':days', day)
end
return orders
