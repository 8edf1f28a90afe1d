-- Building a view in steps that are each short. A step only ever stores a product's whole sum, and writes keep
-- stored sums current, so steps and writes may interleave freely. Any read may fail on a key of the wrong type, so
-- a view's keys and its entry in :meta must agree before each.

local MAX_VIEWS = 8
local LOOKUPS_PER_STEP = 4000
-- Up to this size one ZUNIONSTORE takes a few milliseconds.
local UNION_ENTRIES, UNION_PRODUCTS = 60000, 3000

-- The boards that a view sums for one figure.
local function sources(board, base, view, by)
  if view.from == 0 then
    return { allTimeBoard(board, base, by, false), allTimeBoard(board, base, by, true) }
  end
  local keys = {}
  for _, day in ipairs(redis.call('ZRANGE', base .. ':days', 0, -1)) do
    local number = tonumber(day)
    if number >= view.from and number <= view.to then keys[#keys + 1] = dayBoard(base, day, by) end
  end
  return keys
end

local function productsPerStep(keys)
  return math.ceil(LOOKUPS_PER_STEP / (#keys + 4))
end

local function sums(keys, products)
  local totals = {}
  for i = 1, #products do totals[i] = 0 end
  for _, key in ipairs(keys) do
    local scores = redis.call('ZMSCORE', key, unpack(products))
    for i = 1, #products do
      if scores[i] then totals[i] = totals[i] + scores[i] end
    end
  end
  return totals
end

-- Frees a place by dropping the view read longest ago. One that a reader is still building is spared, or
-- readers could undo each other's work for ever.
local function makeRoom(base, views, now)
  local count, oldest = 0, nil
  for id, view in pairs(views) do
    count = count + 1
    local spared = view.building and view.usedAt > now - 5
    if not spared and (not oldest or view.usedAt < views[oldest].usedAt) then oldest = id end
  end
  if count >= MAX_VIEWS and oldest then
    dropView(base, views, oldest)
    saveViews(base, views)
  end
  return count < MAX_VIEWS or oldest ~= nil
end

-- Starts a view. A small one is complete at once; a large one gets the lists of all products to scan.
local function startView(board, base, id, view)
  local key, keys = viewKeys(base, id), sources(board, base, view, view.by)
  local shown, hidden = allTimeBoard(board, base, 'revenue', false), allTimeBoard(board, base, 'revenue', true)
  local entries, hiddenCount = 0, redis.call('ZCARD', hidden)
  for _, source in ipairs(keys) do entries = entries + redis.call('ZCARD', source) end

  if entries > UNION_ENTRIES or math.min(entries, redis.call('ZCARD', shown) + hiddenCount) > UNION_PRODUCTS then
    view.scans, view.cursor = view.withDelisted and { shown, hidden } or { shown }, '0'
  elseif entries > 0 then
    redis.call('ZUNIONSTORE', key, #keys, unpack(keys))
    if hiddenCount > 0 and not view.withDelisted then redis.call('ZDIFFSTORE', key, 2, key, hidden) end
  end
end

-- Does one step of the view's outstanding work, and tells whether it is now exact.
local function advanceView(board, base, id, view)
  local key, _, pending = viewKeys(base, id)
  local waiting = redis.call('SCARD', pending)
  if waiting == 0 and not view.scans then return true end

  local keys = sources(board, base, view, view.by)
  local step, products = productsPerStep(keys), {}
  if waiting > 0 then
    products = redis.call('SRANDMEMBER', pending, step)
  else
    local entries
    view.cursor, entries = unpack(redis.call('ZSCAN', view.scans[1], view.cursor, 'COUNT', step))
    -- A scan may return more than it was asked for; the surplus waits its turn.
    for i = 1, #entries, 2 do
      if #products < step then products[#products + 1] = entries[i] else redis.call('SADD', pending, entries[i]) end
    end
    if view.cursor == '0' then view.scans = view.scans[2] and { view.scans[2] } end
  end

  if #products > 0 then
    local totals, add, remove = sums(keys, products), {}, {}
    local listings = view.withDelisted and {} or redis.call('HMGET', base .. ':listing', unpack(products))
    for i, product in ipairs(products) do
      if totals[i] == 0 or isDelisted(listings[i]) then
        remove[#remove + 1] = product
      else
        add[#add + 1] = string.format('%d', totals[i])
        add[#add + 1] = product
      end
    end
    if #add > 0 then redis.call('ZADD', key, unpack(add)) end
    if #remove > 0 then redis.call('ZREM', key, unpack(remove)) end
    if waiting > 0 then redis.call('SREM', pending, unpack(products)) end
  end
  return not view.scans and redis.call('EXISTS', pending) == 0
end

-- Works out the other figure for those of `products` whose place in `scores` is empty, as far as one step
-- allows, and tells whether all are known.
local function fillOther(board, base, id, view, products, scores)
  local missing = {}
  for i = 1, #products do
    if not scores[i] then missing[#missing + 1] = i end
  end
  if #missing == 0 then return true end

  local keys, some = sources(board, base, view, view.by == 'units' and 'revenue' or 'units'), {}
  for n = 1, math.min(#missing, productsPerStep(keys)) do some[n] = products[missing[n]] end
  for n, total in ipairs(sums(keys, some)) do
    scores[missing[n]] = string.format('%d', total)
    redis.call('ZADD', (select(2, viewKeys(base, id))), scores[missing[n]], some[n])
  end
  return #some == #missing
end
