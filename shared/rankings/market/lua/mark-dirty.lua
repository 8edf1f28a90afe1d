#!lua flags=allow-oom
-- Adds sellers to the dirty set, for `rollup` to look at, if the market is on.
-- KEYS: the market's switch; its dirty set
-- ARGV: the sellers
if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('SADD', KEYS[2], unpack(ARGV)) end
