#!lua flags=allow-oom
-- Reads what has changed of some sellers, and the next piece of each that is being loaded.
--
-- Every read that gives anything appends a bookmark to the seller's :changes, and the next must name it. A Redis that
-- has lost a write that was read has lost the bookmark after it too. A seller whose bookmark is missing, for that or any
-- other reason, is `started` afresh.
--
-- KEYS: the first seller's meta
-- ARGV: the new bookmark; JSON, a `Request` of ../follower.ts for each seller
-- Result: JSON, a `Reply` there for as many sellers as one short call has room for
--@include ../../rankings/lua/seller
--@include ../../rankings/lua/changes
--@include ../../runtime/redis/lua/scan

local SETTINGS = { 'name', 'currency', 'zone', 'wanted', 'gaps', 'filling', 'public', 'inMarket', 'logged' }
-- What a load goes through, in this sequence. ../follower.ts has the same numbers.
local REST, ENTRIES, LISTINGS, SOLD, FIRST_BUCKET, END = 0, 1, 2, 3, 4, 68
local PER_SCAN, BYTES_PER_VALUE = 200, 60

local bookmark, room = ARGV[1], 300000

-- Adds to `products` the id, name, entry and listing of each.
local function describe(base, ids, products)
  if #ids == 0 then return end
  local names, entries, listings =
    redis.call('HMGET', base .. ':names', unpack(ids)),
    redis.call('HMGET', base .. ':catalogue', unpack(ids)),
    redis.call('HMGET', base .. ':listing', unpack(ids))
  for i, id in ipairs(ids) do
    products[#products + 1] = { id, names[i], entries[i], listings[i] }
    room = room - 4 * BYTES_PER_VALUE - #(entries[i] or '')
  end
end

-- Gives the entries after the first, which was read before, how many elements they were among, and the bytes of those.
local function readEntries(base, products)
  local entries, taken, bytes = {}, 0, 0
  repeat
    local some = redis.call('LRANGE', base .. ':changes', taken + 1, taken + 20)
    for _, entry in ipairs(some) do
      if entry:find('^%["orders"') then
        entries[#entries + 1] = entry
      elseif entry:find('^%["products"') then
        describe(base, { unpack(cjson.decode(entry), 2) }, products)
      end
      room, taken, bytes = room - #entry, taken + 1, bytes + #entry
      if room <= 0 then break end
    end
  until #some == 0 or room <= 0
  return entries, taken, bytes
end

local function load(base, part, cursor, products)
  local pieces = {}
  while part < END and room > 0 do
    local name = ({ [REST] = ':rest', [ENTRIES] = ':catalogue', [LISTINGS] = ':listing', [SOLD] = ':revenue' })[part]
    local values
    cursor, values = scan(part == SOLD and 'ZSCAN' or 'HSCAN', base .. (name or ':orders:' .. part - FIRST_BUCKET), cursor, PER_SCAN)
    if part ~= REST and name then
      local ids = {}
      for i = 1, #values, 2 do
        -- A product with an entry has been described, by the scan or by the change that gave it one.
        if part == ENTRIES or redis.call('HEXISTS', base .. ':catalogue', values[i]) == 0 then ids[#ids + 1] = values[i] end
      end
      describe(base, ids, products)
      values = {}
    end
    for _, value in ipairs(values) do room = room - BYTES_PER_VALUE - #value end
    if #values > 0 or cursor == '0' then pieces[#pieces + 1] = { part, cursor == '0', #values > 0 and values or nil } end
    if cursor == '0' then part = part + 1 end
    room = room - 100
  end
  return #pieces > 0 and pieces or nil, { part = part, cursor = cursor }
end

local function read(request)
  local base, reply, products = request.base, {}, {}
  local key, meta = base .. ':changes', base .. ':meta'
  if redis.call('EXISTS', meta, base .. ':catalogue', base .. ':listing') == 0 then
    redis.call('UNLINK', key)
    return { gone = true }, {}
  end
  for i, value in ipairs(redis.call('HMGET', meta, unpack(SETTINGS))) do reply[SETTINGS[i]] = value or nil end

  local at, place = request.bookmark and redis.pcall('LPOS', key, request.bookmark), request.place
  -- The second: the list was trimmed for reads that the caller did not live to store.
  if type(at) ~= 'number' or at < request.behind then
    -- A restore or rezone would undo the load at each of its steps.
    if reply.filling then return reply, {} end
    dropChanges(base)
    redis.call('RPUSH', key, '#')
    reply.started, place = true, { part = 0, cursor = '0' }
  elseif at > request.behind then
    redis.call('LTRIM', key, at - request.behind, -1)
  end

  local entries, taken, bytes = readEntries(base, products)
  local length = redis.call('LLEN', key)
  local left = length - 1 - taken
  if place and left == 0 then reply.pieces, place = load(base, place.part, place.cursor, products) end
  reply.place, reply.products = place, #products > 0 and products or nil
  reply.bookmark, reply.behind = request.bookmark, 0
  if length > 1 or place then
    redis.call('RPUSH', key, bookmark)
    reply.bookmark, reply.behind = bookmark, left > 0 and left + 1 or 0
    if left > 0 then
      redis.call('HINCRBY', meta, 'changeBytes', whole(0 - bytes))
      redis.call('EXPIRE', key, UNREAD_SECONDS)
    else
      redis.call('HDEL', meta, 'changeBytes')
      redis.call('PERSIST', key)
    end
  end
  return reply, entries
end

local replies = {}
for i, request in ipairs(cjson.decode(ARGV[2])) do
  if room <= 0 then break end
  room = room - 1000
  local ok, reply, entries = pcall(read, request)
  if not ok and not reasonOf(reply):find('WRONGTYPE') then return redis.error_reply(reasonOf(reply)) end
  if not ok then reply, entries = { damage = reasonOf(reply) }, {} end
  replies[i] = '[' .. cjson.encode(reply) .. ',[' .. table.concat(entries, ',') .. ']]'
end
return '[' .. table.concat(replies, ',') .. ']'
