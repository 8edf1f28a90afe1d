-- The view of one figure by product. Its other figure is worked out only for the rows that readers ask for.
-- build-view.lua says what a kind of view must offer.

local LOOKUPS_PER_STEP = 4000
-- Up to this size one ZUNIONSTORE takes a few milliseconds.
local UNION_ENTRIES, UNION_PRODUCTS = 60000, 3000

local function otherFigure(figure)
  return figure == 'units' and 'revenue' or 'units'
end

local function allTimeBoards(seller, figure)
  return { allTimeBoard(seller.board, seller.base, figure, false), allTimeBoard(seller.board, seller.base, figure, true) }
end

-- One figure's boards for the days within a view, and for the days outside it. From 0 means all time.
local function boardsOf(seller, view, figure)
  if view.from == 0 then return allTimeBoards(seller, figure) end
  seller.days = seller.days or redis.call('ZRANGE', seller.base .. ':days', 0, -1)
  local within, outside = {}, {}
  for _, day in ipairs(seller.days) do
    local number = tonumber(day)
    table.insert(number >= view.from and number <= view.to and within or outside, dayBoard(seller.base, day, figure))
  end
  return within, outside
end

-- The boards to add, and those to subtract. A period that has most of a seller's days is all time less the others,
-- as long as retention has taken none.
local function sources(seller, view, figure)
  local within, outside = boardsOf(seller, view, figure)
  if outside and #outside + 2 < #within and not seller.sealed then return allTimeBoards(seller, figure), outside end
  return within, {}
end

local function lookupsPerProduct(seller, view)
  local added, subtracted = sources(seller, view, CENSUS)
  return #added + #subtracted
end

-- Most scores recur, and reading one anew takes longer than finding it here.
local numberOf = setmetatable({ [false] = 0 }, {
  __index = function(known, score)
    known[score] = score + 0
    return known[score]
  end,
})

local function sums(seller, view, figure, products)
  local totals, count = {}, #products
  for i = 1, count do totals[i] = 0 end
  local added, subtracted = sources(seller, view, figure)
  for sign, keys in pairs(count > 0 and { [1] = added, [-1] = subtracted } or {}) do
    for _, key in ipairs(keys) do
      local scores = redis.call('ZMSCORE', key, unpack(products))
      for i = 1, count do totals[i] = totals[i] + sign * numberOf[scores[i]] end
    end
  end
  seller.work = seller.work + count * (#added + #subtracted + 4)
  return totals
end

local function isHidden(seller, view, product)
  return seller.anyDelisted and not view.withDelisted and isDelisted(redis.call('HGET', seller.base .. ':listing', product))
end

local productView = {}

function productView.productsPerStep(seller, view)
  return math.ceil(LOOKUPS_PER_STEP / (lookupsPerProduct(seller, view) + 4))
end

function productView.atOnce(seller, view)
  local keys, entries = boardsOf(seller, view, view.by), 0
  for _, source in ipairs(keys) do entries = entries + redis.call('ZCARD', source) end
  local shown, hidden = unpack(allTimeBoards(seller, CENSUS))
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
  for i, total in ipairs(sums(seller, view, view.by, products)) do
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
  for n, total in ipairs(sums(seller, view, otherFigure(view.by), some)) do
    scores[missing[n]] = whole(total)
    redis.call('ZADD', (select(2, viewKeys(seller.base, id))), scores[missing[n]], some[n])
  end
  return #some == #missing
end
