#!lua flags=allow-oom
-- Starts the backfill of a seller that 0.1 stored.
-- KEYS: the seller's meta
-- ARGV: base; the default currency or ''
-- Result: 1 if its totals must be counted
--@include ../../lua/seller
--@include ../../lua/epoch

local meta, base, currency = KEYS[1], ARGV[1], ARGV[2]

if redis.call('EXISTS', meta) == 0 then return 0 end
ensureEpoch(base)
if redis.call('HEXISTS', meta, 'counted') == 1 or redis.call('HEXISTS', meta, 'zone') == 0 then return 0 end
if currency ~= '' then redis.call('HSETNX', meta, 'currency', currency) end
return 1
