-- A view is a board derived for reading, such as one figure summed over a range of days. Readers build it and bring
-- it up to date from the log, so it costs a write nothing.
--   :derived               hash  id -> JSON { what it sums, position in the log, usedAt, scans and cursor if unfinished }
--   :derived:<id>          zset  row -> figure
--   :derived:<id>:other    zset  row -> the other figure
--   :derived:<id>:pending  set   products that a reader must work out before it answers
--   :derived:<id>:parts    hash  in a view that groups products: what each has added
-- `viewedAt` in :meta is the second in which any view was last read, and is absent if there are none.
--@include log
--@include changes

local VIEW_IDLE_SECONDS = 600

local function viewKeys(base, id)
  local key = base .. ':derived:' .. id
  return key, key .. ':other', key .. ':pending', key .. ':parts'
end

local function dropView(base, id)
  redis.call('UNLINK', viewKeys(base, id))
  redis.call('HDEL', base .. ':derived', id)
end

local function dropViews(base)
  for _, id in ipairs(redis.call('HKEYS', base .. ':derived')) do dropView(base, id) end
  redis.call('HDEL', base .. ':meta', 'viewedAt')
  if redis.call('HEXISTS', base .. ':meta', 'watched') == 0 then redis.call('UNLINK', base .. ':log') end
end

-- Whether a change must be logged. Views that nobody reads are dropped here, as is a log that no `rollup` reads.
local function isFollowed(base, viewedAt, watched, now)
  if watched and tonumber(watched) < now - VIEW_IDLE_SECONDS then
    watched = false
    redis.call('HDEL', base .. ':meta', 'watched', 'readBy')
    if not viewedAt then redis.call('UNLINK', base .. ':log') end
  end
  if viewedAt and tonumber(viewedAt) < now - VIEW_IDLE_SECONDS then
    dropViews(base)
    return watched
  end
  return viewedAt or watched
end

-- For a script that changes products otherwise than by a sale.
local function productsChanged(base, products, now)
  local viewedAt, watched = unpack(redis.call('HMGET', base .. ':meta', 'viewedAt', 'watched'))
  if not isFollowed(base, viewedAt, watched, now) then return end
  local entries = {}
  for i, product in ipairs(products) do entries[i] = lookAgain(product) end
  appendLog(base, entries)
end

-- For a script that changes boards wholesale.
local function allChanged(base)
  dropViews(base)
  dropChanges(base)
  redis.call('UNLINK', base .. ':verifying')
  breakLog(base)
end
