#!lua flags=allow-oom
-- Replaces a held seller's totals. Writes keep them from here on.
-- KEYS: the seller's meta
-- ARGV: base; the hold's token; JSON { totals: field -> value, dropped: days }
--@include ../../lua/seller
--@include ../../lua/hold
--@include ../../lua/log

local meta, base, given = KEYS[1], ARGV[1], cjson.decode(ARGV[3])

requireHold(meta, ARGV[2])
-- Purged just before the hold began.
if redis.call('HEXISTS', meta, 'epoch') == 0 then return end
redis.call('UNLINK', base .. ':totals')
for field, value in pairs(given.totals) do redis.call('HSET', base .. ':totals', field, value) end
for _, day in ipairs(given.dropped) do redis.call('SADD', base .. ':dropped', day) end
redis.call('HSET', meta, 'counted', '1')
breakLog(base)
