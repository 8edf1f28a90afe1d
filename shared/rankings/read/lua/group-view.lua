-- The view of one category, of parents, or of categories. A row sums its products, and both figures are kept: units
-- in the view's key, and revenue as its other figure. `:parts` holds "<units> <revenue> <JSON rows>" for each product
-- that counts, which is what to take back when its entry or listing changes.
--@include ../../lua/entry

-- The rows that a product counts in.
local function rowsOf(seller, view, product)
  if isHidden(seller, view, product) then return {} end
  local entry = readEntry(redis.call('HGET', seller.base .. ':catalogue', product))
  if view.group == 'category' then return entry.categories or {} end
  local listed = not view.category
  for _, category in ipairs(entry.categories or {}) do listed = listed or category == view.category end
  return listed and { view.group == 'parent' and entry.parentId or product } or {}
end

local function readPart(parts, product)
  local value = redis.call('HGET', parts, product)
  if not value then return nil end
  local units, revenue, rows = value:match('^(%S+) (%S+) (.*)$')
  return { units = tonumber(units), revenue = tonumber(revenue), rows = cjson.decode(rows) }
end

local function addToPart(seller, id, product, part, units, revenue)
  local unitsKey, revenueKey, _, parts = viewKeys(seller.base, id)
  for _, row in ipairs(part.rows) do
    redis.call('ZINCRBY', unitsKey, whole(units), row)
    if math.abs(redis.call('ZINCRBY', revenueKey, whole(revenue), row)) > MAX_TOTAL + MAX_STEP then
      error({ err = "INEXACT a row's total passes 9e15, beyond which it cannot be given exactly" })
    end
  end
  seller.work = seller.work + 6 * #part.rows
  units, revenue = part.units + units, part.revenue + revenue
  if units == 0 and revenue == 0 then return redis.call('HDEL', parts, product) end
  redis.call('HSET', parts, product, whole(units) .. ' ' .. whole(revenue) .. ' ' .. cjson.encode(part.rows))
end

local groupView = {}

function groupView.productsPerStep(seller, view)
  return math.ceil(LOOKUPS_PER_STEP / (2 * lookupsPerProduct(seller, view) + 20))
end

function groupView.add(seller, id, view, product, added)
  local part = readPart(select(4, viewKeys(seller.base, id)), product)
  if not part and view.scans then return false end
  part = part or { units = 0, revenue = 0, rows = rowsOf(seller, view, product) }
  if #part.rows > 0 then addToPart(seller, id, product, part, added.units, added.revenue) end
  return true
end

function groupView.workOut(seller, id, view, products)
  local counted, rows = {}, {}
  for _, product in ipairs(products) do
    local part = readPart(select(4, viewKeys(seller.base, id)), product)
    if part then addToPart(seller, id, product, part, -part.units, -part.revenue) end
    rows[product] = rowsOf(seller, view, product)
    if #rows[product] > 0 then counted[#counted + 1] = product end
  end
  seller.work = seller.work + 6 * #products
  local units = sums(seller, view, 'units', counted)
  local revenue = sums(seller, view, 'revenue', counted)
  for i, product in ipairs(counted) do
    if units[i] ~= 0 or revenue[i] ~= 0 then
      addToPart(seller, id, product, { units = 0, revenue = 0, rows = rows[product] }, units[i], revenue[i])
    end
  end
end

function groupView.atOnce(seller, view)
  local lists = allTimeBoards(seller, CENSUS)
  if redis.call('ZCARD', lists[1]) + redis.call('ZCARD', lists[2]) > groupView.productsPerStep(seller, view) then return nil end
  return function(id)
    groupView.workOut(seller, id, view, redis.call('ZUNION', 2, unpack(lists)))
  end
end
