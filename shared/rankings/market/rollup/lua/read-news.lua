#!lua flags=allow-oom
-- Reads what has happened to some sellers since a position in each one's log, and moves on.
--
-- `readBy` in :meta names the copy that read last and its position. A copy that finds anything else there must start
-- afresh: the seller was purged, Redis went back in time, a reply was lost, or another rollup has trimmed the log.
--
-- KEYS: the first seller's meta
-- ARGV: now in seconds; JSON, `Request` in ../news.ts for each seller
-- Result: JSON, `Reply` there for each seller, or for the first few if those fill the call
--@include ../../../lua/seller
--@include ../../../lua/log
--@include ../../../../runtime/redis/lua/scan

local now, requests = tonumber(ARGV[1]), cjson.decode(ARGV[2])
-- Log entries that one call reads, which keeps it near a millisecond.
local room = 200
local RENEW_SECONDS = 60

local function orNil(list) return #list > 0 and list or nil end

-- An entry's cell and the product's all-time figures, as they stand.
local function addStanding(lines, board, base, day, product)
  local daily, allTime = { day }, { 'all' }
  for f, figure in ipairs(FIGURES) do
    daily[f + 1] = redis.call('ZSCORE', dayBoard(base, day, figure), product) or '0'
    allTime[f + 1] = redis.call('ZSCORE', allTimeBoard(board, base, figure, false), product)
      or redis.call('ZSCORE', allTimeBoard(board, base, figure, true), product) or '0'
  end
  if day ~= '0' then lines[#lines + 1] = table.concat(daily, ' ') .. ' ' .. product end
  lines[#lines + 1] = table.concat(allTime, ' ') .. ' ' .. product
end

local function describe(reply, request, entries)
  local base, lines, products, sold, days, fields = request.base, {}, {}, {}, {}, {}
  for _, entry in ipairs(entries) do
    local day, product = entry:match('^(%S+) %S+ %S+ (.*)$')
    if request.loading then addStanding(lines, request.board, base, day, product) end
    if day == '0' then
      products[#products + 1] = {
        id = product,
        entry = redis.call('HGET', base .. ':catalogue', product) or nil,
        delisted = isDelisted(redis.call('HGET', base .. ':listing', product)),
      }
    else
      sold[#sold + 1] = product
      if not request.loading then lines[#lines + 1] = entry end
      if not days[day] then
        days[day] = true
        for _, name in ipairs({ 'uncounted', unpack(TOTALS) }) do fields[#fields + 1] = day .. ':' .. name end
      end
    end
  end
  reply.lines, reply.products = orNil(lines), orNil(products)
  if #sold > 0 then reply.sold, reply.names = sold, redis.call('HMGET', base .. ':names', unpack(sold)) end
  if #fields > 0 then
    reply.totals = {}
    for n, value in ipairs(redis.call('HMGET', base .. ':totals', unpack(fields))) do
      reply.totals[2 * n - 1], reply.totals[2 * n] = fields[n], value or '0'
    end
  end
end

local function read(request)
  local base, position = request.base, request.position
  local meta, log = base .. ':meta', base .. ':log'
  local inMarket, watched, readBy, logged, viewedAt, zone, filling, sealed, name, currency, public = unpack(
    redis.call('HMGET', meta, 'inMarket', 'watched', 'readBy', 'logged', 'viewedAt', 'zone', 'filling',
      'sealed', 'name', 'currency', 'public'))
  if inMarket == 'false' or redis.call('EXISTS', meta) == 0 then
    if watched then redis.call('HDEL', meta, 'watched', 'readBy') end
    if watched and not viewedAt then redis.call('UNLINK', log) end
    return { gone = true }
  end

  logged = tonumber(logged or 0)
  local copy = request.token .. ' '
  local entries = {}
  if position then
    entries = watched and readBy == copy .. whole(position) and readLog(base, logged, position, room)
    if not entries then return { stale = true } end
  end
  room = room - #entries

  local reply = {
    position = position and position + #entries or logged,
    process = request.loading and processId() or nil,
    hasSold = zone and true,
    filling = filling and true,
    name = name or nil,
    currency = currency or nil,
    public = public == 'true',
    sealedDays = sealed and redis.call('SCARD', base .. ':sealed') or 0,
  }
  local unread = logged - reply.position
  reply.more = unread > 0
  if #entries > 0 then describe(reply, request, entries) end
  if not position then reply.totals = orNil(redis.call('HGETALL', base .. ':totals')) end
  if not position or reply.sealedDays ~= request.sealedDays then
    reply.days = orNil(redis.call('ZRANGE', base .. ':days', 0, -1))
    reply.sealed = orNil(redis.call('SMEMBERS', base .. ':sealed'))
    reply.dropped = orNil(redis.call('SMEMBERS', base .. ':dropped'))
  end

  if reply.position ~= position or now - watched > RENEW_SECONDS then
    redis.call('HSET', meta, 'watched', now, 'readBy', copy .. whole(reply.position))
    if not viewedAt then
      if unread > 0 then redis.call('LTRIM', log, -unread, -1) else redis.call('UNLINK', log) end
    end
  end
  return reply
end

local replies = {}
for n, request in ipairs(requests) do
  local ok, reply = pcall(read, request)
  replies[n] = ok and reply or { error = reasonOf(reply) }
  if room == 0 then break end
end
return cjson.encode(replies)
