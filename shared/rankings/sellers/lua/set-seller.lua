-- Changes a seller's settings, all or none.
-- KEYS: the seller's meta
-- ARGV: base; JSON { fields: name -> value, or '' to remove it; zone: for the first sale to fix, if any;
--       keepZone: leave a zone that was set before; sameAs: a fixed zone that the caller knows to be the same }
-- Result: the zone from now on; and 0 if nothing was changed, as another zone is fixed

local meta, base, given = KEYS[1], ARGV[1], cjson.decode(ARGV[2])

local fixed, wanted = unpack(redis.call('HMGET', meta, 'zone', 'wanted'))
if fixed and given.zone and not given.keepZone and fixed ~= given.zone and fixed ~= given.sameAs then return { fixed, 0 } end
if given.zone and not fixed and not (given.keepZone and wanted) then
  wanted = given.zone
  redis.call('HSET', meta, 'wanted', wanted)
end
for name, value in pairs(given.fields) do
  if value == '' then redis.call('HDEL', meta, name) else redis.call('HSET', meta, name, value) end
end
return { fixed or wanted, 1 }
