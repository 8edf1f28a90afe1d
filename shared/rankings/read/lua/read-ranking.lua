-- Reads rows of a ranking. All time and single days come straight from their boards where delisting allows;
-- anything else comes from a view, which this script advances a step per call.
--
-- KEYS: the seller's meta; its all-time board
-- ARGV: JSON; `Question` in ../board-reader.ts
-- Result: JSON; `Reply` there. Scores stay text, since cjson keeps only 14 digits.
--@include ../../lua/seller
--@include ../../lua/views
--@include product-view
--@include group-view
--@include build-view

local meta, board, query = KEYS[1], KEYS[2], cjson.decode(ARGV[1])
local base, wanted, by = query.base, query.view, query.by
local grouped = wanted.category or wanted.group

local zone, wantedZone, delisted, sealed, logged, viewedAt, currency, filling = unpack(
  redis.call('HMGET', meta, 'zone', 'wanted', 'delisted', 'sealed', 'logged', 'viewedAt', 'currency', 'filling')
)
local actualZone = zone or wantedZone or query.defaultZone
if actualZone ~= query.zone then return cjson.encode({ zone = actualZone }) end

local seller = {
  board = board,
  base = base,
  now = query.now,
  sealed = sealed,
  anyDelisted = delisted and delisted ~= '0',
  hasViews = viewedAt,
  logged = tonumber(logged or 0),
  -- What this call has cost, in lookups of about a microsecond.
  work = 0,
}

-- `complete(ids, others)` may fill the gaps in the other figure, and tells whether there are none left.
local function readRows(key, otherKey, complete)
  local function rankOf(score)
    return redis.call('ZCOUNT', key, '(' .. score, '+inf') + 1
  end

  local total, offset, limit = redis.call('ZCOUNT', key, '(0', '+inf'), query.offset, query.limit
  if query.ranksOf then
    local scores, ranks = redis.call('ZMSCORE', key, unpack(query.ranksOf)), {}
    for i, score in ipairs(scores) do ranks[i] = score and tonumber(score) > 0 and rankOf(score) or 0 end
    return { total = total, ranks = ranks, scores = scores }
  end

  if query.around then
    local position = redis.call('ZREVRANK', key, query.around)
    if not position or position >= total then return { total = total } end
    offset = math.max(0, position - query.reach)
    limit = position + query.reach + 1 - offset
  end
  if offset >= total then return { total = total } end

  local rows, ids = redis.call('ZREVRANGE', key, offset, math.min(offset + limit, total) - 1, 'WITHSCORES'), {}
  for i = 1, #rows / 2 do ids[i] = rows[2 * i - 1] end
  local others = redis.call('ZMSCORE', otherKey, unpack(ids))
  -- More steps of that cost as much as a build, so they need the same leave.
  if complete and not complete(ids, others) then return { again = true, unbuilt = query.may ~= 'build' or nil } end
  return {
    total = total,
    firstRank = offset == 0 and 1 or rankOf(rows[2]),
    offset = offset,
    rows = rows,
    others = others,
    names = redis.call('HMGET', base .. ':names', unpack(ids)),
    entries = redis.call('HMGET', base .. ':catalogue', unpack(ids)),
  }
end

local function readView(id, kind)
  local stored = seller.hasViews and redis.call('HGET', base .. ':derived', id)
  local view = stored and cjson.decode(stored)
  local entries = view and nextEntries(seller, view, query.logged)
  if not entries then
    local fill = kind.atOnce(seller, wanted)
    if query.may == 'read' or (query.may == 'sum' and not fill) then return { unbuilt = true } end
    if stored then dropView(base, id) end
    view, entries = wanted, {}
    if not startView(seller, id, view, fill) then return { busy = true } end
  elseif view.scans and query.may ~= 'build' then
    return { unbuilt = true }
  end

  local reply = { again = true }
  if advanceView(seller, id, view, kind, entries) then
    local key, otherKey = viewKeys(base, id)
    if grouped and by == 'revenue' then key, otherKey = otherKey, key end
    reply = readRows(key, otherKey, not grouped and function(ids, others) return fillOther(seller, id, view, ids, others) end)
  end
  local advanced = reply.again or view.building or #entries > 0
  if advanced or view.usedAt < seller.now then
    view.usedAt, view.building = seller.now, reply.again
    if wanted.pool == 'seller' then view.pool = 'seller' end
    -- pcall: a view that is current can be read from a Redis that takes no writes.
    if advanced then saveView(seller, id, view) else pcall(saveView, seller, id, view) end
  end
  return reply
end

local ok, reply = true, nil
local hides = seller.anyDelisted and not wanted.withDelisted
if not grouped and wanted.from == 0 and not (zone and seller.anyDelisted and wanted.withDelisted) then
  reply = readRows(allTimeBoard(board, base, by), allTimeBoard(board, base, otherFigure(by)))
elseif not zone or (wanted.category and redis.call('HEXISTS', base .. ':categories', wanted.category) == 0) then
  -- With no zone fixed nothing was ever sold. Neither that nor a made-up category may leave keys behind.
  reply = {}
elseif grouped then
  ok, reply = pcall(readView, query.id, groupView)
elseif wanted.from == wanted.to and not hides then
  reply = readRows(dayBoard(base, wanted.from, by), dayBoard(base, wanted.from, otherFigure(by)))
else
  ok, reply = pcall(readView, query.id, productView)
end
if not ok then
  -- A step cut short leaves its view half changed. A refusal to write comes before any change.
  if reasonOf(reply):find('WRONGTYPE') or reasonOf(reply):find('INEXACT') then dropView(base, query.id) end
  return redis.error_reply(reasonOf(reply))
end
reply.logged, reply.work, reply.sealed = seller.logged, seller.work, sealed and true or nil
reply.currency, reply.filling = currency or nil, filling and true or nil
return cjson.encode(reply)
