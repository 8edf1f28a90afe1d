-- Ends the loads of one lease: stores what was read and sets the next load. A row whose lease has expired,
-- was ended or has gone to another is left alone.
-- KEYS, ARGV: as in rows.lua; then the lease; then for each row its id and one of
--   "found", the time from which its delay counts, its JSON
--   "gone", the same time, ""
--   "failed", a factor that spreads the retries, ""
-- Result: for each row "changed", "unchanged", "failed" or "discarded"
--@include rows
local lease = ARGV[3]
local expiry = expiryOf(lease)

local MIN_RETRY, MAX_RETRY = 1, 30
-- A failing row waits in `retries`. Its place in the schedule only has to be out of the way.
local PARKED = 3600

local function write(row, kind, json)
  local key = valueKey(row)
  if kind == 'gone' then return redis.call('DEL', key) == 1 end
  -- pcall: a key of another type is simply replaced.
  if redis.pcall('GET', key) == json then return false end
  redis.call('SET', key, json)
  return true
end

local function settle(row, kind, number, json)
  if now >= expiry or redis.call('HGET', leases, row) ~= lease then return 'discarded' end
  local delay, due = delayOf(row), tonumber(redis.call('ZSCORE', schedule, row))
  if delay <= 0 or not due then return uncache(row) and 'changed' or 'discarded' end

  redis.call('HDEL', leases, row)
  if kind == 'failed' then
    redis.call('ZADD', retries, now + math.min(math.max(delay, MIN_RETRY), MAX_RETRY) * number, row)
    redis.call('ZADD', schedule, now + PARKED, row)
    return 'failed'
  end
  -- Any other due time was set during the load, by someone who wants a newer read than this one.
  if due == expiry then redis.call('ZADD', schedule, number + delay, row) end
  return write(row, kind, json) and 'changed' or 'unchanged'
end

local results = {}
for i = 4, #ARGV, 4 do
  results[#results + 1] = settle(ARGV[i], ARGV[i + 1], tonumber(ARGV[i + 2]), ARGV[i + 3])
end
return results
