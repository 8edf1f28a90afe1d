-- While a seller is held, only the holder changes its orders, boards, listings and catalogue; see ../sellers/hold.ts.
-- :meta has the holder's token in `hold`, and in `holdUntil` the millisecond at which it lapses.

local function clockMs()
  local seconds, microseconds = unpack(redis.call('TIME'))
  return seconds * 1000 + math.floor(microseconds / 1000)
end

-- A hold that has lapsed is ended here, so that its holder learns that others may have written.
local function isHeld(meta)
  local holdUntil = redis.call('HGET', meta, 'holdUntil')
  if holdUntil and tonumber(holdUntil) > clockMs() then return true end
  if holdUntil then redis.call('HDEL', meta, 'hold', 'holdUntil') end
  return false
end

-- For a holder's script, before it writes.
local function requireHold(meta, token)
  if redis.call('HGET', meta, 'hold') ~= token then error({ err = 'HOLDLOST the hold on the seller lapsed, or it was purged' }) end
end
