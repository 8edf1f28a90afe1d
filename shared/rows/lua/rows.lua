-- What the row scripts share. Times are in seconds.
-- ARGV: the start of a value's key; the time; then each script's own
local schedule = KEYS[1] -- zset: row -> when it is next due
local delays = KEYS[2] --   zset: row -> seconds between loads
local retries = KEYS[3] --  zset: row whose last load failed -> when to try again
local leases = KEYS[4] --   hash: row being loaded -> "<expiry> <token>"
local stamps = KEYS[5] --   hash: row -> "<occurredAt> <delay>" of the event that stands
local uncached = KEYS[6] -- zset: uncached row -> when its stamp may be forgotten
local alone = KEYS[7] --    zset: row whose load was cut short, to be asked for by itself -> when it was due
local slow = KEYS[8] --     zset: row that is slow by itself -> when it is due; +inf while `schedule` says when
local valueStart, now = ARGV[1], tonumber(ARGV[2])

local LISTS = { schedule = schedule, retries = retries, alone = alone, slow = slow }
local DAY = 86400
local PARKED = 3600

--@include ../../runtime/redis/lua/wrong-type
-- A key of the wrong type fails here, before anything is written.
for _, key in ipairs({ schedule, delays, retries, uncached, alone, slow }) do redis.call('ZCARD', key) end
for _, key in ipairs({ leases, stamps }) do redis.call('HLEN', key) end

--@include ../../runtime/redis/lua/encode

local function valueKey(row)
  return valueStart .. encodeId(row)
end

local function expiryOf(lease)
  return tonumber(lease:match('^%S+'))
end

-- 0 for a row that has none.
local function delayOf(row)
  return tonumber(redis.call('ZSCORE', delays, row)) or 0
end

-- Has a row wait in another list. Its place in the schedule only has to be out of the way.
local function park(row, list, due)
  redis.call('ZADD', list, 'LT', due, row)
  redis.call('ZADD', schedule, now + PARKED, row)
end

-- Ending the lease is what stops a load under way from bringing the row back. True if a value was removed.
local function uncache(row)
  for _, key in ipairs({ schedule, delays, retries, alone, slow }) do redis.call('ZREM', key, row) end
  redis.call('HDEL', leases, row)
  redis.call('ZADD', uncached, now + DAY, row)
  return redis.call('DEL', valueKey(row)) == 1
end
