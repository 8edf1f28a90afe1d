-- Ends the loads of one lease: stores what was read and sets the next load. A row whose lease has expired,
-- was ended or has gone to another is left alone.
-- KEYS, ARGV: as in rows.lua; then the lease; then for each row its id, the list in which it waits next, and one of
--   "found", the time from which its delay counts, its JSON
--   "gone", the same time, ""
--   "failed", a factor that spreads the retries, ""
--   "deferred", the time when it was due, ""
-- Result: for each row "changed", "unchanged", "failed", "deferred" or "discarded"
--@include rows
local lease = ARGV[3]
local expiry = expiryOf(lease)

local MIN_RETRY, MAX_RETRY = 1, 30

local function write(row, kind, json)
  local key = valueKey(row)
  if kind == 'gone' then return redis.call('DEL', key) == 1 end
  -- pcall: a key of another type is simply replaced.
  if redis.pcall('GET', key) == json then return false end
  redis.call('SET', key, json)
  return true
end

local function settle(row, list, kind, number, json)
  if now >= expiry or redis.call('HGET', leases, row) ~= lease then return 'discarded' end
  local delay, due = delayOf(row), tonumber(redis.call('ZSCORE', schedule, row))
  if delay <= 0 or not due then return uncache(row) and 'changed' or 'discarded' end

  redis.call('HDEL', leases, row)
  if kind == 'failed' then
    park(row, list, now + math.min(math.max(delay, MIN_RETRY), MAX_RETRY) * number)
    return kind
  elseif kind == 'deferred' then
    park(row, list, number)
    return kind
  end
  if list == slow then redis.call('ZADD', slow, '+inf', row) end
  -- Any other due time was set during the load, by someone who wants a newer read than this one.
  if due == expiry then redis.call('ZADD', schedule, number + delay, row) end
  return write(row, kind, json) and 'changed' or 'unchanged'
end

local results = {}
for i = 4, #ARGV, 5 do
  local row, list, kind, number, json = unpack(ARGV, i, i + 4)
  results[#results + 1] = settle(row, LISTS[list], kind, tonumber(number), json)
end
return results
