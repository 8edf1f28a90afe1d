-- Reads a seller's totals, with the settings that a summary needs.
-- KEYS: the seller's meta
-- ARGV: base
-- Result: JSON; `Reply` in ../summary.ts
local meta, base = KEYS[1], ARGV[1]

local zone, wanted, currency, sealed, filling =
  unpack(redis.call('HMGET', meta, 'zone', 'wanted', 'currency', 'sealed', 'filling'))
local totals = redis.call('HGETALL', base .. ':totals')
return cjson.encode({
  zone = zone or wanted or nil,
  currency = currency or nil,
  sealed = sealed and true or nil,
  filling = filling and true or nil,
  totals = #totals > 0 and totals or nil,
})
