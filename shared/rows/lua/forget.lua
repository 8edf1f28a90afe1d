-- One step of forgetting the rows that were uncached a day ago.
-- KEYS, ARGV: as in rows.lua; then the most rows to forget
-- Result: the number forgotten
--@include rows
local rows = redis.call('ZRANGEBYSCORE', uncached, '-inf', ARGV[2], 'LIMIT', 0, ARGV[3])
if #rows > 0 then
  redis.call('HDEL', stamps, unpack(rows))
  redis.call('ZREM', uncached, unpack(rows))
end
return #rows
