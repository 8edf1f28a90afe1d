#!lua flags=no-writes
-- Counts a queue's jobs in some of its lists and sorted sets, at one moment.
--
-- KEYS: the queue's `meta`
-- ARGV: the keys to count
-- Result: their sizes
local counts = {}
for i, key in ipairs(ARGV) do
  counts[i] = redis.call(redis.call('TYPE', key).ok == 'list' and 'LLEN' or 'ZCARD', key)
end
return counts
