-- The view of one figure by product. Its other figure is worked out only for the rows that readers ask for.
-- build-view.lua says what a kind of view must offer.

local LOOKUPS_PER_STEP = 4000
-- Up to this size one ZUNIONSTORE takes a few milliseconds.
local UNION_ENTRIES, UNION_PRODUCTS = 60000, 3000

local function otherFigure(figure)
  return figure == 'units' and 'revenue' or 'units'
end

-- The boards that a view sums for one figure. From 0 means all time.
local function sources(seller, view, figure)
  local board, base = seller.board, seller.base
  if view.from == 0 then return { allTimeBoard(board, base, figure, false), allTimeBoard(board, base, figure, true) } end
  local keys = {}
  for _, day in ipairs(redis.call('ZRANGE', base .. ':days', 0, -1)) do
    local number = tonumber(day)
    if number >= view.from and number <= view.to then keys[#keys + 1] = dayBoard(base, day, figure) end
  end
  return keys
end

local function sums(seller, keys, products)
  local totals = {}
  for i = 1, #products do totals[i] = 0 end
  for _, key in ipairs(#products > 0 and keys or {}) do
    local scores = redis.call('ZMSCORE', key, unpack(products))
    for i = 1, #products do
      if scores[i] then totals[i] = totals[i] + scores[i] end
    end
  end
  seller.work = seller.work + #products * (#keys + 4)
  return totals
end

local function isHidden(seller, view, product)
  return seller.anyDelisted and not view.withDelisted and isDelisted(redis.call('HGET', seller.base .. ':listing', product))
end

local productView = {}

function productView.productsPerStep(seller, view)
  return math.ceil(LOOKUPS_PER_STEP / (#sources(seller, view, view.by) + 4))
end

function productView.atOnce(seller, view)
  local keys, entries = sources(seller, view, view.by), 0
  for _, source in ipairs(keys) do entries = entries + redis.call('ZCARD', source) end
  local shown, hidden = allTimeBoard(seller.board, seller.base, CENSUS), allTimeBoard(seller.board, seller.base, CENSUS, true)
  local products = math.min(entries, redis.call('ZCARD', shown) + redis.call('ZCARD', hidden))
  if entries > UNION_ENTRIES or products > UNION_PRODUCTS then return nil end
  return function(id)
    if entries == 0 then return end
    local key = viewKeys(seller.base, id)
    seller.work = seller.work + products + entries / 5
    redis.call('ZUNIONSTORE', key, #keys, unpack(keys))
    if seller.anyDelisted and not view.withDelisted then redis.call('ZDIFFSTORE', key, 2, key, hidden) end
  end
end

function productView.add(seller, id, view, product, added)
  if isHidden(seller, view, product) then return true end
  local key, other = viewKeys(seller.base, id)
  redis.call('ZADD', other, 'XX', 'INCR', whole(added[otherFigure(view.by)]), product)
  if view.scans then return redis.call('ZADD', key, 'XX', 'INCR', whole(added[view.by]), product) end
  return redis.call('ZINCRBY', key, whole(added[view.by]), product)
end

function productView.workOut(seller, id, view, products)
  local key, other = viewKeys(seller.base, id)
  local add, remove = {}, {}
  for i, total in ipairs(sums(seller, sources(seller, view, view.by), products)) do
    if total == 0 or isHidden(seller, view, products[i]) then
      remove[#remove + 1] = products[i]
    else
      add[#add + 1], add[#add + 2] = whole(total), products[i]
    end
  end
  if #add > 0 then redis.call('ZADD', key, unpack(add)) end
  if #remove > 0 then redis.call('ZREM', key, unpack(remove)) end
  redis.call('ZREM', other, unpack(products))
end

-- Works out the other figure for those of `products` whose place in `scores` is empty, as far as one step
-- allows, and tells whether all are known.
local function fillOther(seller, id, view, products, scores)
  local missing = {}
  for i = 1, #products do
    if not scores[i] then missing[#missing + 1] = i end
  end
  if #missing == 0 then return true end

  local some = {}
  for n = 1, math.min(#missing, productView.productsPerStep(seller, view)) do some[n] = products[missing[n]] end
  for n, total in ipairs(sums(seller, sources(seller, view, otherFigure(view.by)), some)) do
    scores[missing[n]] = whole(total)
    redis.call('ZADD', (select(2, viewKeys(seller.base, id))), scores[missing[n]], some[n])
  end
  return #some == #missing
end
