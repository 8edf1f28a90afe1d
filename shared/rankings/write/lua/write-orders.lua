-- Writes order records together with their effect on the leaderboards, each only if its stored record is the one that
-- the caller worked from. Redis does not roll a script back, so all that can fail is tried before a part's first write.
--
-- KEYS: the first part's meta
-- ARGV: the fleet's zone; its currency or ''; the token of the seller's lock or ''; JSON, the parts as ../call.ts packs them
-- Result: JSON, a `PartReply` for each
--@include ../../lua/seller
--@include ../../lua/cached
--@include ../../lua/lock

local defaultZone, defaultCurrency, token = ARGV[1], ARGV[2], ARGV[3] ~= '' and ARGV[3]
local call, try = redis.call, redis.pcall
local now = call('TIME')[1]

-- A part's changes are one flat list: bucket, field, expected record, new record and the number of effects, followed
-- by each effect's day, product, orders, units and revenue.
local CHANGE_SIZE, EFFECT_SIZE = 5, 5

local function wrongType(key, kind)
  return 'WRONGTYPE: the key ' .. key .. ' is a ' .. call('TYPE', key).ok .. ', not a ' .. kind .. '; remove it and retry'
end

local function read(kind, command, key, ...)
  local reply = try(command, key, ...)
  if type(reply) ~= 'table' or not reply.err then return reply end
  error(reply.err:find('WRONGTYPE') and wrongType(key, kind) or reply.err, 0)
end

local function isHidden(seller, product)
  return seller.anyDelisted and isDelisted(call('HGET', seller.base .. ':listing', product))
end

-- One call checks a leaderboard's type, and whether any score is so large that an order might take it too far.
local function checkLeaderboard(seller, key)
  if read('zset', 'ZCOUNT', key, '5e15', '+inf') > 0 or (seller.lowers and call('ZCOUNT', key, '-inf', '-5e15') > 0) then
    seller.nearLimit = true
  end
  return key
end

-- Gives a day's keys and totals, with room for the effects that are to be added to it.
local function checkDay(seller, day)
  local base, fields = seller.base, { day .. ':orders', day .. ':units', day .. ':revenue' }
  local totals = read('hash', 'HMGET', base .. ':totals', unpack(fields))
  local isNew = not totals[2]
  if isNew then read('zset', 'ZCARD', base .. ':days') end
  for n = 1, 3 do
    totals[n] = tonumber(totals[n] or 0)
    local size = totals[n] and math.abs(totals[n]) or math.huge
    if size > 8e18 then error("a day's total has passed 8e18, or is damaged, and cannot be kept exactly", 0) end
    if size > 5e15 then seller.nearLimit = true end
  end
  return {
    units = checkLeaderboard(seller, dayLeaderboard(base, day, 'units')),
    revenue = checkLeaderboard(seller, dayLeaderboard(base, day, 'revenue')),
    fields = fields,
    totals = totals,
    isNew = isNew,
    orders = 0,
    effects = {},
  }
end

-- Whether every score stays within MAX_TOTAL after the effects between two positions in `values`.
local function staysExact(seller, values, from, to)
  local scores = {}
  for at = from, to, EFFECT_SIZE do
    local day, product = values[at], values[at + 1]
    for n, figure in ipairs(FIGURES) do
      local allTime = allTimeLeaderboard(seller.leaderboard, seller.base, figure, isHidden(seller, product))
      for _, key in ipairs({ seller.days[day][figure], allTime }) do
        local cell = key .. ' ' .. product
        scores[cell] = (scores[cell] or call('ZSCORE', key, product) or 0) + values[at + 2 + n]
      end
    end
  end
  for _, score in pairs(scores) do
    if math.abs(score) > MAX_TOTAL then return false end
  end
  return true
end

-- Notes effects under their day. Those on one product are summed into the first of them.
local function gather(days, values, from, to)
  for at = from, to, EFFECT_SIZE do
    local day, product = days[values[at]], values[at + 1]
    local first = day.effects[product]
    day.orders = day.orders + values[at + 2]
    if first then
      values[first + 3], values[first + 4] = whole(values[first + 3] + values[at + 3]), whole(values[first + 4] + values[at + 4])
    else
      day.effects[product] = at
    end
  end
end

-- Adds what has been gathered for a day to its leaderboards and totals, and to those of all time.
local function addToDay(seller, name, day, values)
  local base, dayUnits, dayRevenue = seller.base, day.units, day.revenue
  local unitsSum, revenueSum, entries = 0, 0, seller.logs and {}
  for product, at in pairs(day.effects) do
    local units, revenue, allUnits, allRevenue = values[at + 3], values[at + 4], seller.leaderboard, seller.revenue
    if seller.anyDelisted and isHidden(seller, product) then allUnits, allRevenue = base .. ':hidden', base .. ':hidden:revenue' end
    if units ~= '0' then
      if call('ZINCRBY', dayUnits, units, product) == '0' then call('ZREM', dayUnits, product) end
      if call('ZINCRBY', allUnits, units, product) == '0' then call('ZREM', allUnits, product) end
    end
    if revenue ~= '0' and call('ZINCRBY', dayRevenue, revenue, product) == '0' then call('ZREM', dayRevenue, product) end
    call('ZINCRBY', allRevenue, revenue, product)
    unitsSum, revenueSum = unitsSum + units, revenueSum + revenue
    if entries then entries[#entries + 1] = name .. ' ' .. units .. ' ' .. revenue .. ' ' .. product end
  end
  local key, fields, totals = base .. ':totals', day.fields, day.totals
  if seller.nearLimit then
    -- Only Redis can add exactly past 2^53.
    for n, sum in ipairs({ day.orders, unitsSum, revenueSum }) do call('HINCRBY', key, fields[n], whole(sum)) end
    day.orders, day.effects = 0, {}
  else
    call('HSET', key, fields[1], whole(totals[1] + day.orders), fields[2], whole(totals[2] + unitsSum), fields[3], whole(totals[3] + revenueSum))
  end
  if day.isNew then call('ZADD', base .. ':days', name, name) end
  if entries then appendLog(base, entries) end
end

local function addGathered(seller, values)
  for name, day in pairs(seller.days) do
    if next(day.effects) then addToDay(seller, name, day, values) end
  end
end

-- Stores the record if the expected one is there, and `fits`. Otherwise gives the reason to skip it.
local function writeRecord(key, field, expected, record, fits)
  if expected == '' and record ~= '' and fits and try('HSETNX', key, field, record) == 1 then return nil end
  local stored = try('HGET', key, field) or ''
  if type(stored) == 'table' then return { error = wrongType(key, 'hash') } end
  if stored == record then return 'repeat' end
  if stored ~= expected then return { stored = stored } end
  if not fits then return { error = "a product's total would pass 7e15, beyond which it cannot be kept exactly" } end
  if record == '' then call('HDEL', key, field) else call('HSET', key, field, record) end
end

-- Gives the reasons of the skipped changes by their numbers, and whether anything was sold.
local function writeChanges(seller, values)
  local base, nearLimit, skipped, sold = seller.base, seller.nearLimit, nil, false
  local buckets, logged, at, number = base .. ':orders:', seller.hasFollowers and { 'orders' }, 1, 1
  while values[at] do
    local bucket, field, expected, record, from = values[at], values[at + 1], values[at + 2], values[at + 3], at + CHANGE_SIZE
    at = from + values[at + 4] * EFFECT_SIZE
    local reason = writeRecord(buckets .. bucket, field, expected, record, not nearLimit or staysExact(seller, values, from, at - 1))
    if reason then
      skipped = skipped or {}
      skipped[whole(number)] = reason
    else
      gather(seller.days, values, from, at - 1)
      sold = sold or at > from
      -- Near the limit, each order must see the scores that the one before it left.
      if nearLimit then addGathered(seller, values) end
      -- A record that starts with "|" has no purchase.
      if seller.anyUnmatched and record:find('^|') then
        call('ZADD', base .. ':unmatched', 'NX', now, field)
      elseif seller.anyUnmatched and expected:find('^|') then
        call('ZREM', base .. ':unmatched', field)
      end
      if logged then logged[#logged + 1], logged[#logged + 2], logged[#logged + 3] = field, expected, record end
    end
    number = number + 1
  end
  addGathered(seller, values)
  if logged and #logged > 1 then logChange(base, logged) end
  return skipped, sold
end

-- `names` is a flat list: product, name and "<occurredAt>[ <revision>]". The later time wins, then revision, then name.
local function writeNames(base, names)
  local renamed = { 'products' }
  for at = 1, #names, 3 do
    local product, name, stamp = names[at], names[at + 1], names[at + 2]
    local stored, lead = call('HGET', base .. ':named', product), 1
    if stored then
      local time, revision = stamp:match('(%S+) ?(.*)')
      local storedTime, storedRevision = stored:match('(%S+) ?(.*)')
      lead = time ~= storedTime and time - (tonumber(storedTime) or 0) or (tonumber(revision) or 0) - (tonumber(storedRevision) or 0)
    end
    if lead > 0 then call('HSET', base .. ':named', product, stamp) end
    local before = lead >= 0 and (call('HGET', base .. ':names', product) or '')
    if before and name ~= before and (lead > 0 or bytesGreater(name, before)) then
      call('HSET', base .. ':names', product, name)
      renamed[#renamed + 1] = product
    end
  end
  if #renamed > 1 then logChange(base, renamed) end
end

-- Gives a reply if nothing may be written, and otherwise nil and what the writes need to know of the seller.
local function checkPart(leaderboard, base, settings, registered, large, lowers, anyUnmatched, days, names)
  local meta = base .. ':meta'
  local open, zone, requestedZone, currency, gaps, delisted, lockToken =
    unpack(read('hash', 'HMGET', meta, 'open', 'zone', 'wanted', 'currency', 'gaps', 'delisted', 'hold'))
  if lockToken ~= token and (token or isLocked(meta)) then return { locked = true } end
  if not open and not registered then return { unregistered = true } end
  local actualZone = zone or requestedZone or defaultZone
  if not token and settings ~= actualZone .. ' ' .. (currency or '') .. ' ' .. (gaps and redis.sha1hex(gaps) or '') then
    return { settings = { zone = actualZone, currency = currency or nil, gaps = gaps or nil } }
  end

  -- Cached rankings, `rollup` and a verify each follow the seller's changes in a list, if that list exists.
  local hasFollowers = call('EXISTS', base .. ':log', base .. ':changes', base .. ':verifying') > 0
  local seller = {
    leaderboard = leaderboard,
    base = base,
    meta = meta,
    revenue = base .. ':revenue',
    days = {},
    open = open,
    newZone = not zone and actualZone,
    currency = currency,
    anyDelisted = delisted and delisted ~= '0',
    anyUnmatched = anyUnmatched,
    nearLimit = large,
    lowers = lowers,
    logs = hasFollowers and isFollowed(base),
    hasFollowers = hasFollowers,
  }
  if #days > 0 then
    checkLeaderboard(seller, leaderboard)
    checkLeaderboard(seller, seller.revenue)
    for n = 1, #days do seller.days[days[n]] = checkDay(seller, days[n]) end
  end
  if seller.anyDelisted then
    read('hash', 'HLEN', base .. ':listing')
    for _, figure in ipairs(FIGURES) do checkLeaderboard(seller, allTimeLeaderboard(leaderboard, base, figure, true)) end
  end
  if anyUnmatched then read('zset', 'ZCARD', base .. ':unmatched') end
  if #names > 0 then
    read('hash', 'HLEN', base .. ':names')
    read('hash', 'HLEN', base .. ':named')
  end
  if seller.logs then read('list', 'LLEN', base .. ':log') end
  return nil, seller
end

local function writePart(seller, names, values, currency, gaps)
  local base, meta = seller.base, seller.meta
  if not seller.open then call('HSET', meta, 'open', '1') end
  if gaps ~= '' then call('HSET', meta, 'gaps', gaps) end
  local skipped, sold = writeChanges(seller, values)
  if #names > 0 then writeNames(base, names) end
  if sold and seller.newZone then
    call('HSET', meta, 'zone', seller.newZone)
    if currency == '' then currency = defaultCurrency end
  end
  if currency ~= '' and not seller.currency then call('HSET', meta, 'currency', currency, 'currencyImplied', '1') end
  if gaps ~= '' then allChanged(base) end
  return { skipped = skipped }
end

local replies = {}
for n, part in ipairs(cjson.decode(ARGV[4])) do
  local ok, reply, seller = pcall(checkPart, unpack(part, 1, 9))
  if not ok then
    reply = { error = reasonOf(reply) }
    -- Anything else is not the orders' fault: Redis is full or read-only, and the caller waits that out.
    if not reply.error:find('WRONGTYPE') and not reply.error:find('kept exactly') then return redis.error_reply(reply.error) end
  end
  replies[n] = reply or writePart(seller, unpack(part, 9))
end
return cjson.encode(replies)
