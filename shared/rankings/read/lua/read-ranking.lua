-- Reads rows of a ranking. All time and single days come straight from their boards where delisting allows;
-- anything else comes from a view, which this script builds a step per call.
--
-- KEYS: the seller's meta; its all-time board
-- ARGV: JSON { base, now (seconds), zone (assumed), defaultZone, from, to (days; from 0 is all time), by,
--              withDelisted, and one of: offset and limit; around (a product) and reach; ranksOf (products) }
-- Result: JSON { zone }: ask again with this zone; { again }: the view needs more steps; { busy }: wait, then ask;
--   { ranks }; or { total, offset, firstRank, rows: [product, score, ...], others, names }.
--   Scores stay text, since cjson keeps only 14 digits.
--@include ../../lua/seller
--@include ../../lua/views
--@include build-view

local meta, board, query = KEYS[1], KEYS[2], cjson.decode(ARGV[1])
local base, by, now = query.base, query.by, query.now
local otherBy = by == 'units' and 'revenue' or 'units'

local zone, wanted, delisted, viewsJson = unpack(redis.call('HMGET', meta, 'zone', 'wanted', 'delisted', 'views'))
local actualZone = zone or wanted or query.defaultZone
if actualZone ~= query.zone then return cjson.encode({ zone = actualZone }) end
local anyDelisted = delisted and delisted ~= '0'

local key, otherKey, id, view, views
if not zone or (query.from == 0 and not (query.withDelisted and anyDelisted)) then
  -- With no zone fixed nothing was ever sold, and reading must leave no keys behind.
  key, otherKey = allTimeBoard(board, base, by), allTimeBoard(board, base, otherBy)
elseif query.from == query.to and (query.withDelisted or not anyDelisted) then
  key, otherKey = dayBoard(base, query.from, by), dayBoard(base, query.from, otherBy)
else
  id = query.from .. '-' .. query.to .. ':' .. by .. (query.withDelisted and ':all' or '')
  key, otherKey = viewKeys(base, id)
  views = viewsJson and cjson.decode(viewsJson) or {}
  view = views[id]
  if not view then
    if not makeRoom(base, views, now) then return '{"busy":true}' end
    view = { from = query.from, to = query.to, by = by, withDelisted = query.withDelisted, usedAt = now, building = true }
    views[id] = view
    startView(board, base, id, view)
    saveViews(base, views)
  end
end

-- Notes the use of the view. Once a second is enough for one that was complete already.
local function finish(reply)
  if view and (reply.again or view.building or view.usedAt < now) then
    view.usedAt, view.building = now, reply.again
    -- pcall: when Redis is full, a view that is complete can still be read.
    if reply.again then saveViews(base, views) else pcall(saveViews, base, views) end
  end
  return cjson.encode(reply)
end

if view and not advanceView(board, base, id, view) then return finish({ again = true }) end

local function rankOf(score)
  return redis.call('ZCOUNT', key, '(' .. score, '+inf') + 1
end

if query.ranksOf then
  local ranks = {}
  for i, score in ipairs(redis.call('ZMSCORE', key, unpack(query.ranksOf))) do
    ranks[i] = score and tonumber(score) > 0 and rankOf(score) or 0
  end
  return finish({ ranks = ranks })
end

local total, offset, limit = redis.call('ZCOUNT', key, '(0', '+inf'), query.offset, query.limit
if query.around then
  local position = redis.call('ZREVRANK', key, query.around)
  if not position or position >= total then return finish({ total = total }) end
  offset = math.max(0, position - query.reach)
  limit = position + query.reach + 1 - offset
end
if offset >= total then return finish({ total = total }) end

local rows, products = redis.call('ZREVRANGE', key, offset, math.min(offset + limit, total) - 1, 'WITHSCORES'), {}
for i = 1, #rows / 2 do products[i] = rows[2 * i - 1] end
local others = redis.call('ZMSCORE', otherKey, unpack(products))
if view and not fillOther(board, base, id, view, products, others) then return finish({ again = true }) end

return finish({
  total = total,
  firstRank = offset == 0 and 1 or rankOf(rows[2]),
  offset = offset,
  rows = rows,
  others = others,
  names = redis.call('HMGET', base .. ':names', unpack(products)),
})
