#!lua flags=allow-oom
-- Reads what has changed of some sellers, and the next piece of each that is being loaded.
--
-- A read that gives anything appends a bookmark to the seller's :changes, and the next read must name that bookmark.
-- If Redis loses a write that was already read, it loses the bookmark after it too. So whenever the bookmark is
-- missing, for that or any other reason, a new load of the seller is `started`.
--
-- KEYS: the first seller's meta
-- ARGV: the new bookmark; the number of buckets; JSON, a `Request` of ../follower.ts for each seller
-- Result: JSON, a `Reply` of ../follower.ts for as many sellers as one short call has room for
--@include ../../rankings/lua/seller
--@include ../../rankings/lua/changes
--@include ../../runtime/redis/lua/scan

local SETTINGS = { 'name', 'currency', 'zone', 'wanted', 'gaps', 'filling', 'public', 'inMarket', 'logged' }
-- A load scans these parts, and then each bucket of orders as parts 0 and up.
local REST, DETAILS, LISTINGS, SOLD = -4, -3, -2, -1
local PARTS = { [REST] = ':rest', [DETAILS] = ':catalogue', [LISTINGS] = ':listing', [SOLD] = ':revenue' }
local PER_SCAN, BYTES_PER_VALUE = 200, 60

-- `room` is how many more bytes the reply may take. It keeps the call to a few milliseconds.
local bookmark, buckets, room = ARGV[1], tonumber(ARGV[2]), 300000

-- Adds to `products` the id, name, details and listing of each.
local function describe(base, ids, products)
  if #ids == 0 then return end
  local names, details, listings =
    redis.call('HMGET', base .. ':names', unpack(ids)),
    redis.call('HMGET', base .. ':catalogue', unpack(ids)),
    redis.call('HMGET', base .. ':listing', unpack(ids))
  for i, id in ipairs(ids) do
    products[#products + 1] = { id, names[i], details[i], listings[i] }
    room = room - 4 * BYTES_PER_VALUE - #(details[i] or '')
  end
end

-- Reads :changes after its first element, which is the one read last. Gives the changes to orders, and the number and
-- bytes of all the elements that it read.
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
  while part < buckets and room > 0 do
    local name = PARTS[part]
    local values
    cursor, values = scan(part == SOLD and 'ZSCAN' or 'HSCAN', base .. (name or ':orders:' .. part), cursor, PER_SCAN)
    if part ~= REST and name then
      local ids = {}
      for i = 1, #values, 2 do
        -- A product with details has been described already, by their scan or by the change that set them.
        if part == DETAILS or redis.call('HEXISTS', base .. ':catalogue', values[i]) == 0 then ids[#ids + 1] = values[i] end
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
  -- The bookmark is missing, or the list was trimmed for reads that the caller did not live to store.
  if type(at) ~= 'number' or at < request.behind then
    -- A restore or rezone is under way, and each of its steps would start the load again.
    if reply.filling then return reply, {} end
    dropChanges(base)
    redis.call('RPUSH', key, '#')
    reply.started, place = true, { part = REST, cursor = '0' }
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
for i, request in ipairs(cjson.decode(ARGV[3])) do
  if room <= 0 then break end
  room = room - 1000
  local ok, reply, entries = pcall(read, request)
  if not ok and not reasonOf(reply):find('WRONGTYPE') then return redis.error_reply(reasonOf(reply)) end
  if not ok then reply, entries = { damage = reasonOf(reply) }, {} end
  replies[i] = '[' .. cjson.encode(reply) .. ',[' .. table.concat(entries, ',') .. ']]'
end
return '[' .. table.concat(replies, ',') .. ']'
