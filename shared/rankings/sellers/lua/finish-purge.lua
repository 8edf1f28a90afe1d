#!lua flags=allow-oom
-- Removes what a purge by 0.1 has left of a seller, unless it has started afresh since.
-- KEYS: the seller's meta
-- ARGV: base
--@include ../../lua/seller
--@include ../../lua/epoch

if redis.call('HEXISTS', KEYS[1], 'epoch') == 0 then wipeNewerKeys(ARGV[1]) end
