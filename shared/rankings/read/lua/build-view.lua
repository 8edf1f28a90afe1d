-- Building a view, and keeping it current, in steps that are each short. Every product that a view holds, and that is
-- not pending, is exact as of the view's position in the log. Once its scans are done, one that it lacks is 0. Sums
-- are read from the boards only at the log's end, so steps and writes may interleave freely.
--
-- A kind of view offers:
--   atOnce(seller, view)                     a function that fills the view under an id in one step, or nil if it is too large
--   productsPerStep(seller, view)
--   workOut(seller, id, view, products)      stores their whole sums
--   add(seller, id, view, product, added)    adds figures to a product; false if it must be worked out instead
--@include ../../../runtime/redis/lua/scan

-- Storefronts' views have places of their own, so that strangers cannot evict a seller's.
local MAX_VIEWS = { seller = 64, storefront = 24 }
-- A pool with this many rows in all takes no more than FEW_VIEWS.
local MAX_ROWS, FEW_VIEWS = 1000000, 8
local ENTRIES_PER_STEP = 1000
local BUILDING_SECONDS = 5

-- Frees a place by dropping the views read longest ago. One that a reader is still building is spared, or
-- readers could undo each other's work for ever.
local function makeRoom(seller, pool)
  local stored, count, rows, idle = redis.call('HGETALL', seller.base .. ':derived'), 0, 0, {}
  for i = 1, #stored, 2 do
    local id, view = stored[i], cjson.decode(stored[i + 1])
    if view.usedAt < seller.now - VIEW_IDLE_SECONDS then
      dropView(seller.base, id)
    elseif view.pool == pool then
      local key, _, _, parts = viewKeys(seller.base, id)
      view.id, view.rows = id, 2 * redis.call('HLEN', parts) + redis.call('ZCARD', key)
      count, rows = count + 1, rows + view.rows
      if not (view.building and view.usedAt > seller.now - BUILDING_SECONDS) then idle[#idle + 1] = view end
    end
  end
  table.sort(idle, function(a, b) return a.usedAt > b.usedAt end)
  while count >= MAX_VIEWS[pool] or (rows > MAX_ROWS and count >= FEW_VIEWS) do
    local oldest = table.remove(idle)
    if not oldest then return false end
    dropView(seller.base, oldest.id)
    count, rows = count - 1, rows - oldest.rows
  end
  return true
end

local function saveView(seller, id, view)
  redis.call('HSET', seller.base .. ':derived', id, cjson.encode(view))
  redis.call('HSET', seller.base .. ':meta', 'viewedAt', seller.now)
end

-- A small view is complete at once; a large one gets the lists of all products to scan.
local function startView(seller, id, view, fill)
  if not seller.hasViews then dropViews(seller.base) end
  if not makeRoom(seller, view.pool) then return false end
  view.position, view.usedAt, view.building = seller.logged, seller.now, true
  if fill then
    fill(id)
  else
    view.scans, view.cursor = { allTimeBoard(seller.board, seller.base, CENSUS, false) }, '0'
    view.scans[2] = view.withDelisted and allTimeBoard(seller.board, seller.base, CENSUS, true) or nil
  end
  return true
end

-- The entries that a view takes next, or nil if it is too far behind. On top of its own share, a step takes as many
-- as were logged since the reader's last one, so that no flood of writes can outrun it.
local function nextEntries(seller, view, loggedBefore)
  local most = ENTRIES_PER_STEP + math.max(0, seller.logged - (loggedBefore or seller.logged))
  return readLog(seller.base, seller.logged, view.position, most)
end

local function takeEntries(seller, id, view, kind, entries)
  local pending, changes = select(3, viewKeys(seller.base, id)), {}
  for _, entry in ipairs(entries) do
    local day, units, revenue, product = entry:match('^(%d+) (%S+) (%S+) (.*)$')
    day = tonumber(day)
    if day == 0 or (day >= view.from and day <= view.to) then
      local added = changes[product] or { units = 0, revenue = 0 }
      changes[product], added.units, added.revenue = added, added.units + units, added.revenue + revenue
      added.unknown = added.unknown or day == 0 or math.abs(added.revenue) > MAX_STEP
    end
  end
  for product, added in pairs(changes) do
    if added.unknown or not kind.add(seller, id, view, product, added) then redis.call('SADD', pending, product) end
  end
  view.position = view.position + #entries
end

-- Does one step of the view's outstanding work, and tells whether it is now exact.
local function advanceView(seller, id, view, kind, entries)
  if #entries > 0 then takeEntries(seller, id, view, kind, entries) end
  if view.position < seller.logged then return false end
  local pending = select(3, viewKeys(seller.base, id))
  local waiting = redis.call('SCARD', pending)
  if waiting == 0 and not view.scans then return true end

  local step, products = kind.productsPerStep(seller, view), {}
  if waiting > 0 then
    products = redis.call('SPOP', pending, step)
  else
    local found
    view.cursor, found = scan('ZSCAN', view.scans[1], view.cursor, step)
    -- A scan may return more than it was asked for; the surplus waits its turn.
    for i = 1, #found, 2 do
      if #products < step then products[#products + 1] = found[i] else redis.call('SADD', pending, found[i]) end
    end
    if view.cursor == '0' then view.scans = view.scans[2] and { view.scans[2] } end
  end
  if #products > 0 then kind.workOut(seller, id, view, products) end
  return not view.scans and redis.call('EXISTS', pending) == 0
end
