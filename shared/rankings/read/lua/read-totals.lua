#!lua flags=no-writes
-- Reads a seller's totals, with the settings that a summary needs.
-- KEYS: the seller's meta
-- ARGV: base
-- Result: JSON, `TotalsReply` in ../summary.ts
local meta, base = KEYS[1], ARGV[1]

local zone, wanted, currency, filling, gaps, delisted =
  unpack(redis.call('HMGET', meta, 'zone', 'wanted', 'currency', 'filling', 'gaps', 'delisted'))
local totals = redis.call('HGETALL', base .. ':totals')
return cjson.encode({
  zone = zone or wanted or nil,
  currency = currency or nil,
  filling = filling or nil,
  gaps = gaps or nil,
  anyDelisted = delisted and delisted ~= '0',
  totals = #totals > 0 and totals or nil,
})
