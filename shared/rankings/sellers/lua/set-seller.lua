-- Changes a seller's settings, all or none.
-- KEYS: the seller's meta
-- ARGV: JSON { fields: name -> value, or '' to clear it; zone: for the first sale to fix, if any; keepZone: leave a
--       zone that was set before; sameAs: a fixed zone that the caller knows to be the same; relabel }
-- Result: 'done' and the zone from now on; or 'zone' or 'currency', and the one that sales have fixed

local meta, given = KEYS[1], cjson.decode(ARGV[1])

local fixed, wanted, currency = unpack(redis.call('HMGET', meta, 'zone', 'wanted', 'currency'))
if fixed and given.zone and not given.keepZone and fixed ~= given.zone and fixed ~= given.sameAs then return { 'zone', fixed } end
if fixed and currency and (given.fields.currency or currency) ~= currency and not given.relabel then return { 'currency', currency } end

if given.zone and not (given.keepZone and (fixed or wanted)) then
  wanted = fixed or given.zone
  redis.call('HSET', meta, 'wanted', wanted)
end
if given.fields.currency then redis.call('HDEL', meta, 'currencyImplied') end
for name, value in pairs(given.fields) do
  -- An empty name or `public` reads as unset, and tells a merging restore that someone has cleared it.
  if name == 'currency' and value == '' then redis.call('HDEL', meta, name) else redis.call('HSET', meta, name, value) end
end
return { 'done', fixed or wanted }
