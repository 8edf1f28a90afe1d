-- While a seller is locked, only the lock's holder changes its orders, leaderboards, listings and catalogue; see
-- ../sellers/access.ts. :meta has the holder's token in `hold`, the millisecond at which the lock lapses in `holdUntil`,
-- and the number of the holder's last edit in `holdStep`.

local function clockMs()
  local seconds, microseconds = unpack(redis.call('TIME'))
  return seconds * 1000 + math.floor(microseconds / 1000)
end

local function unlock(meta)
  redis.call('HDEL', meta, 'hold', 'holdUntil', 'holdStep')
end

-- A lock that has lapsed is ended here, so that its holder learns that others may have written.
local function isLocked(meta)
  local lapsesAt = redis.call('HGET', meta, 'holdUntil')
  if lapsesAt and tonumber(lapsesAt) > clockMs() then return true end
  if lapsesAt then unlock(meta) end
  return false
end

-- Also stops a `verify` that has no lock, which would take the holder's unfinished work for damage.
local function lock(meta, base, token, ms)
  if redis.call('HGET', meta, 'hold') ~= token then unlock(meta) end
  redis.call('HSET', meta, 'hold', token, 'holdUntil', string.format('%d', clockMs() + ms))
  redis.call('UNLINK', base .. ':verifying')
end
