-- Writes entries of ../backup.ts. A row that is known here already stays as it is.
-- KEYS, ARGV: as in rows.lua; then JSON entries
-- Result: the rows that were given a value
--@include rows
local filled = {}

for _, entry in ipairs(cjson.decode(ARGV[3])) do
  local row = entry.id
  if redis.call('HEXISTS', stamps, row) == 0 and not redis.call('ZSCORE', delays, row) then
    if entry.stamp then redis.call('HSET', stamps, row, entry.stamp) end
    if entry.forgetAt then redis.call('ZADD', uncached, entry.forgetAt, row) end
    if entry.delay then redis.call('ZADD', delays, entry.delay, row) end
    if entry.due then redis.call('ZADD', schedule, entry.due, row) end
    if entry.value then
      redis.call('SET', valueKey(row), entry.value)
      filled[#filled + 1] = row
    end
  end
end
return filled
