#!lua flags=allow-oom
-- Replaces a job's data, unless a worker has the job or the data has changed.
--
-- KEYS: the job
-- ARGV: its data; its new data; 1 to replace the reasons of its failures too
-- Result: 1 if it was replaced
local job, expected, data, hideReasons = KEYS[1], ARGV[1], ARGV[2], ARGV[3] == '1'

if redis.call('EXISTS', job .. ':lock') == 1 or redis.call('HGET', job, 'data') ~= expected then return 0 end
redis.call('HSET', job, 'data', data)
if hideReasons then redis.call('HSET', job, 'failedReason', 'the reason was erased by a purge', 'stacktrace', '[]') end
return 1
