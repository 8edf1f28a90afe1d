-- Writes order records together with their effect on the boards, each only if its stored record is the one
-- that the caller worked from. A part, which is some orders of one seller, is written whole or not at all.
--
-- KEYS: the first part's meta
-- ARGV: now in seconds; the default time zone; JSON [part, ...]
--   part   [board, base, zone the caller assumed, whether the caller has registered the seller, [order, ...]]
--   order  [bucket, field, expected record, new record, day token if the purchase is new, day or 0,
--           then for each effect: day, product, units, revenue, name]
--          A record of '' is none, and '?' only asks what is stored.
-- Result: JSON { part number: reply }, with no entry for a part that went through as it was
--   reply  { unregistered } or { zone } or { error }: nothing was written
--          { orders: { order number: 'repeat' or 'sealed' or [stored record] } }: the others were written
--@include seller
--@include views
--@include boards

local nowText, defaultZone, parts = ARGV[1], ARGV[2], cjson.decode(ARGV[3])
local now = tonumber(nowText)

local stamp, left = ' ', now
repeat
  local digit = left % 36 + 1
  stamp, left = ('0123456789abcdefghijklmnopqrstuvwxyz'):sub(digit, digit) .. stamp, math.floor(left / 36)
until left == 0

-- Numbers as text, remembered because formatting one costs more than a command.
local text = setmetatable({}, {
  __index = function(known, number)
    known[number] = string.format('%d', number)
    return known[number]
  end,
})

local function expectType(key, expected)
  local found = redis.call('TYPE', key).ok
  if found ~= expected and found ~= 'none' then
    error({ err = 'WRONGTYPE ' .. key .. ' holds a ' .. found .. ', not a ' .. expected })
  end
end

-- Compares each order with what is stored, lists the records to write, and sums the effects by day.
local function planRecords(writes, base, orders, anySealed)
  local verdicts, days, names, buckets = nil, {}, nil, base .. ':orders:'
  for number, order in ipairs(orders) do
    local bucket, field, expected, record = buckets .. text[order[1]], order[2], order[3], order[4]
    local firstDay, day = order[5], order[6]
    local value = redis.call('HGET', bucket, field)
    local stored = value and value:sub(value:find(' ', 1, true) + 1) or ''
    local verdict
    if stored ~= expected then
      verdict = stored == record and 'repeat' or { stored }
    elseif anySealed and firstDay ~= '' and redis.call('SISMEMBER', base .. ':sealed', firstDay) == 1 then
      verdict = 'sealed'
    end

    -- A repeat is written too: retention runs from an order's last event.
    if record ~= '' and (not verdict or verdict == 'repeat') then
      writes[#writes + 1] = { 'HSET', bucket, field, stamp .. record }
      if day ~= 0 then days[day] = days[day] or newTally() end
    end
    if verdict then
      verdicts = verdicts or {}
      verdicts[text[number]] = verdict
    else
      if (day == 0 and record ~= '') or (firstDay ~= '' and value) then
        local unmatched = base .. ':unmatched'
        expectType(unmatched, 'zset')
        writes[#writes + 1] = day == 0 and { 'ZADD', unmatched, 'NX', nowText, field } or { 'ZREM', unmatched, field }
      end
      for i = 7, #order, 5 do
        local effectDay, product, name = order[i], order[i + 1], order[i + 4]
        days[effectDay] = days[effectDay] or newTally()
        addTo(days[effectDay], product, order[i + 2], order[i + 3])
        if name ~= '' then
          names = names or { 'HSET', base .. ':names' }
          names[#names + 1] = product
          names[#names + 1] = name
        end
      end
    end
  end
  if names then
    expectType(base .. ':names', 'hash')
    writes[#writes + 1] = names
  end
  return verdicts, days
end

-- The sum of the days from `from` to `to`.
local function over(days, from, to)
  local sum, shared
  for day, tally in pairs(days) do
    if day >= from and day <= to then
      if not sum then
        sum, shared = tally, true
      else
        if shared then
          local first = sum
          sum, shared = newTally(), false
          for i, product in ipairs(first.products) do addTo(sum, product, first.units[i], first.revenue[i]) end
        end
        for i, product in ipairs(tally.products) do addTo(sum, product, tally.units[i], tally.revenue[i]) end
      end
    end
  end
  return sum
end

local function planAllTime(writes, board, base, tally, hidden)
  plan(writes, allTimeBoard(board, base, 'units', hidden), tally.products, tally.units, 'sparse')
  plan(writes, allTimeBoard(board, base, 'revenue', hidden), tally.products, tally.revenue, 'dense')
end

local function planBoards(writes, board, base, days, anyDelisted)
  local total = over(days, 0, math.huge)
  if not total then return end

  expectType(base .. ':days', 'zset')
  for day, tally in pairs(days) do
    writes[#writes + 1] = { 'ZADD', base .. ':days', 'GT', nowText, text[day] }
    plan(writes, dayBoard(base, text[day], 'units'), tally.products, tally.units, 'sparse')
    plan(writes, dayBoard(base, text[day], 'revenue'), tally.products, tally.revenue, 'sparse')
  end

  if not anyDelisted or #total.products == 0 then return planAllTime(writes, board, base, total, false) end
  local shown, hidden = newTally(), newTally()
  local listings = redis.call('HMGET', base .. ':listing', unpack(total.products))
  for i, product in ipairs(total.products) do
    addTo(isDelisted(listings[i]) and hidden or shown, product, total.units[i], total.revenue[i])
  end
  planAllTime(writes, board, base, shown, false)
  planAllTime(writes, board, base, hidden, true)
end

local function planViews(writes, base, days, views)
  for id, view in pairs(views) do
    local tally = over(days, view.from, view.to)
    if tally then
      local key, other, pending = viewKeys(base, id)
      expectType(pending, 'set')
      plan(writes, key, tally.products, tally[view.by], 'present', pending)
      plan(writes, other, tally.products, tally[view.by == 'units' and 'revenue' or 'units'], 'present')
    end
  end
end

-- Returns the part's reply and its writes.
local function planPart(board, base, assumedZone, registered, orders)
  local meta = base .. ':meta'
  local open, zone, wanted, delisted, sealed, views =
    unpack(redis.call('HMGET', meta, 'open', 'zone', 'wanted', 'delisted', 'sealed', 'views'))
  if not open and not registered then return { unregistered = true } end
  local actualZone = zone or wanted or defaultZone
  if actualZone ~= assumedZone then return { zone = actualZone } end

  local writes = {}
  local verdicts, days = planRecords(writes, base, orders, sealed)
  if not open then writes[#writes + 1] = { 'HSET', meta, 'open', '1' } end
  if not zone and next(days) then writes[#writes + 1] = { 'HSET', meta, 'zone', actualZone } end
  planBoards(writes, board, base, days, delisted and delisted ~= '0')
  if views then planViews(writes, base, days, viewsUsedSince(base, views, now - VIEW_IDLE_SECONDS)) end
  return verdicts and { orders = verdicts }, writes
end

local replies = {}
for number, part in ipairs(parts) do
  local ok, reply, writes = pcall(planPart, unpack(part))
  if not ok then
    local reason = type(reply) == 'table' and reply.err or tostring(reply)
    if reason:find('WRONGTYPE Operation') then reason = 'WRONGTYPE a key starting with ' .. part[2] .. ' has the wrong type' end
    reply = { error = reason }
  elseif writes then
    for i = 1, #writes do redis.call(unpack(writes[i])) end
  end
  replies[text[number]] = reply or nil
end
return cjson.encode(replies)
