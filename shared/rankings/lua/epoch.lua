-- A client of 0.1 purges only the keys that it knows, :meta among them. So the newer keys count only while :meta has
-- an `epoch`, which is new each time that a seller starts afresh, and they are wiped before it gets one.
--@include views

local NEWER_KEYS = { 'dropped', 'totals', 'catalogue', 'categories', 'log', 'derived', 'shop', 'shop:products', 'shop:wanted', 'shop:sent' }

local function wipeNewerKeys(base)
  -- pcall: wiping is also the way out of a key of the wrong type.
  pcall(dropViews, base)
  local removed = 0
  for _, name in ipairs(NEWER_KEYS) do removed = removed + redis.call('UNLINK', base .. ':' .. name) end
  return removed
end

-- Call it before writing a newer key. Returns the epoch.
local function ensureEpoch(base)
  local meta = base .. ':meta'
  local epoch = redis.call('HGET', meta, 'epoch')
  if epoch then return epoch end
  epoch = table.concat(redis.call('TIME'), '.')
  redis.call('HSET', meta, 'epoch', epoch)
  wipeNewerKeys(base)
  return epoch
end
