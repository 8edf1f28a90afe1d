#!lua flags=allow-oom
-- Replaces a field of a job or of a hash of reports, unless a worker has the job or the field has changed.
--
-- KEYS: the hash
-- ARGV: the field; its value; its new value; then other fields and values to set with it
-- Result: 1 if it was replaced
local key, field, expected = KEYS[1], ARGV[1], ARGV[2]

if redis.call('EXISTS', key .. ':lock') == 1 or redis.call('HGET', key, field) ~= expected then return 0 end
redis.call('HSET', key, field, unpack(ARGV, 3))
return 1
