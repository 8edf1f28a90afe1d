-- Sets the time zone that a seller's first purchase or credit will fix.
-- KEYS: the seller's meta
-- ARGV: the zone; '1' to leave a zone that was set before
-- Result: the seller's zone from now on
local meta, zone, keep = KEYS[1], ARGV[1], ARGV[2] == '1'

local fixed, wanted = unpack(redis.call('HMGET', meta, 'zone', 'wanted'))
if fixed or (keep and wanted) then return fixed or wanted end
redis.call('HSET', meta, 'wanted', zone)
return zone
