#!lua flags=allow-oom
-- Marks sellers for `rollup` to look at again, if the market is on.
-- KEYS: the market's switch; its marked sellers
-- ARGV: the sellers
if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('SADD', KEYS[2], unpack(ARGV)) end
