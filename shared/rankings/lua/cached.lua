-- A cached ranking is a seller's period, category or grouping that is in use, kept as two sorted sets. Readers bring it
-- up to date from a log of sales, so a write only appends to that log. All these keys expire by themselves.
--   :cached                             zset    id -> the millisecond at which it expires
--   :cached:<id>                        string  its position in the log; or a token, while `rollup` is writing it
--   :cached:<id>:units, :revenue        zset    row -> figure
--   :log                                list    a placeholder, then "<day> <units> <revenue> <product>" for each sale
-- `logged` in :meta is the position of the log's last entry.
--@include changes

local LOG_ENTRIES = 20000

local function cachedKeys(base, id)
  local key = base .. ':cached:' .. id
  return key, key .. ':units', key .. ':revenue'
end

local function isFollowed(base)
  return redis.call('EXISTS', base .. ':log') == 1
end

local function appendLog(base, entries)
  if #entries == 0 then return end
  if redis.call('RPUSH', base .. ':log', unpack(entries)) > LOG_ENTRIES then
    redis.call('LTRIM', base .. ':log', -LOG_ENTRIES, -1)
  end
  redis.call('HINCRBY', base .. ':meta', 'logged', #entries)
end

-- Starts the log if there is none, and keeps it until the given millisecond. Returns the position of its last entry.
local function keepLog(base, keepUntil)
  local log, meta = base .. ':log', base .. ':meta'
  if not isFollowed(base) then
    -- The time in microseconds is above every position of an earlier log.
    redis.call('HSET', meta, 'logged', string.format('%d%06d', unpack(redis.call('TIME'))))
    redis.call('RPUSH', log, '')
  end
  if redis.call('PEXPIRETIME', log) < tonumber(keepUntil) then redis.call('PEXPIREAT', log, keepUntil) end
  return redis.call('HGET', meta, 'logged')
end

-- How many entries follow a position; nil if the log does not reach back to it.
local function entriesAfter(base, logged, position)
  local behind = tonumber(logged or '') and tonumber(position or '') and logged - position
  return behind and behind >= 0 and behind < redis.call('LLEN', base .. ':log') and behind or nil
end

local function keepCached(base, id, state, keepUntil)
  local key, units, revenue = cachedKeys(base, id)
  local index = base .. ':cached'
  redis.call('SET', key, state, 'PXAT', keepUntil)
  redis.call('PEXPIREAT', units, keepUntil)
  redis.call('PEXPIREAT', revenue, keepUntil)
  if redis.call('ZADD', index, 'CH', keepUntil, id) == 1 then
    redis.call('ZREMRANGEBYSCORE', index, '-inf', redis.call('TIME')[1] .. '000')
    redis.call('PEXPIREAT', index, redis.call('ZRANGE', index, -1, -1, 'WITHSCORES')[2] or 0)
  end
end

-- For a script that changes a product's details or listing, which the log does not describe.
local function productsChanged(base)
  if redis.call('UNLINK', base .. ':log') == 0 then return end
  -- pcall: repairing a key of the wrong type comes here too.
  for _, id in ipairs(redis.pcall('ZRANGE', base .. ':cached', 0, -1)) do redis.call('UNLINK', cachedKeys(base, id)) end
  redis.call('UNLINK', base .. ':cached')
end

-- For a script that changes a seller wholesale.
local function allChanged(base)
  productsChanged(base)
  dropChanges(base)
  redis.call('UNLINK', base .. ':verifying')
end
