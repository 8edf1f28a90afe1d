#!lua flags=no-writes
-- KEYS: the seller's meta
-- ARGV: base
-- Result: JSON of the connection's fields with the seller's zone and currency; nothing if not connected
--@include shop

if not isConnected() then return nil end

local fixed, wanted, currency = unpack(redis.call('HMGET', meta, 'zone', 'wanted', 'currency'))
local fields = { zone = fixed or wanted or nil, currency = currency or nil }
local stored = redis.call('HGETALL', shop)
for i = 1, #stored, 2 do fields[stored[i]] = stored[i + 1] end
return cjson.encode(fields)
