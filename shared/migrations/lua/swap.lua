#!lua flags=allow-oom
-- Replaces a string, if it is the expected one.
-- KEYS: the key
-- ARGV: the expected value; the new one
if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('SET', KEYS[1], ARGV[2]) end
