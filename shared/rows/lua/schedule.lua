-- Applies row.schedule events. The latest wins, and on a tie the shorter delay, so uncaching beats caching.
-- KEYS, ARGV: as in rows.lua; then row, occurredAt and delay (0 to uncache) for each event
-- Result: for each event 1 if it was applied, else 0; the rows whose value was removed
--@include rows
local applied, removed = {}, {}

local function wins(row, time, delay)
  local stamp = redis.call('HGET', stamps, row)
  if not stamp then return true end
  local lastTime, lastDelay = stamp:match('^(%S+) (%S+)$')
  return time > tonumber(lastTime) or (time == tonumber(lastTime) and delay < tonumber(lastDelay))
end

for i = 3, #ARGV, 3 do
  local row, time, delay = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  local won = wins(row, tonumber(time), tonumber(delay))
  applied[#applied + 1] = won and 1 or 0
  if won then
    redis.call('HSET', stamps, row, time .. ' ' .. delay)
    if tonumber(delay) > 0 then
      redis.call('ZADD', delays, delay, row)
      redis.call('ZADD', schedule, 'LT', now, row)
      redis.call('ZREM', uncached, row)
    elseif uncache(row) then
      removed[#removed + 1] = row
    end
  end
end
return { applied, removed }
