-- Writes order records together with their effect on the leaderboards, each only if its stored record is the one that
-- the caller worked from. Redis does not roll a script back, so all that can fail is tried before a part's first write.
--
-- KEYS: the first part's meta
-- ARGV: the fleet's zone; its currency or ''; the token of the seller's lock or ''; JSON, the parts as ../call.ts packs them
-- Result: JSON, a `PartReply` for each
--@include ../../lua/seller
--@include ../../lua/views
--@include ../../lua/hold

local defaultZone, defaultCurrency, token = ARGV[1], ARGV[2], ARGV[3] ~= '' and ARGV[3]
local call, try = redis.call, redis.pcall
local now = call('TIME')[1]

-- A part's changes are one flat list: each change, followed by its effects.
local CHANGE_SIZE, EFFECT_SIZE = 6, 5
local DAY, PRODUCT, ORDERS, OFFSET = 0, 1, 2, { units = 3, revenue = 4 }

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
local function checkBoard(seller, key)
  if read('zset', 'ZCOUNT', key, '5e15', '+inf') > 0 or (seller.lowers and call('ZCOUNT', key, '-inf', '-5e15') > 0) then
    seller.nearLimit = true
  end
  return key
end

-- Gives the keys of the days, and notes those of all time in `seller`.
local function checkFigures(seller, days)
  local board, base, keys = seller.board, seller.base, {}
  seller.units, seller.revenue = checkBoard(seller, board), checkBoard(seller, base .. ':revenue')
  if seller.anyDelisted then
    read('hash', 'HLEN', base .. ':listing')
    for _, figure in ipairs(FIGURES) do checkBoard(seller, allTimeBoard(board, base, figure, true)) end
  end
  for _, day in ipairs(days) do
    local fields = { day .. ':orders', day .. ':units', day .. ':revenue' }
    local totals = read('hash', 'HMGET', base .. ':totals', unpack(fields))
    for _, total in ipairs(totals) do
      if total and not (total:find('^%-?%d+$') and (#total < 19 or math.abs(total) < 8e18)) then
        error("a day's total has passed 8e18, or is damaged, and cannot be kept exactly", 0)
      end
    end
    local isNew = not totals[2]
    if isNew then read('zset', 'ZCARD', base .. ':days') end
    keys[day] = {
      units = checkBoard(seller, dayBoard(base, day, 'units')),
      revenue = checkBoard(seller, dayBoard(base, day, 'revenue')),
      fields = fields,
      isNew = isNew,
    }
  end
  return keys
end

local function staysExact(seller, values, from, to)
  local scores = {}
  for at = from, to, EFFECT_SIZE do
    local product = values[at + PRODUCT]
    for figure, offset in pairs(OFFSET) do
      local allTime = allTimeBoard(seller.board, seller.base, figure, isHidden(seller, product))
      for _, key in ipairs({ seller.days[values[at + DAY]][figure], allTime }) do
        local cell = key .. ' ' .. product
        scores[cell] = (scores[cell] or call('ZSCORE', key, product) or 0) + values[at + offset]
      end
    end
  end
  for _, score in pairs(scores) do
    if math.abs(score) > MAX_TOTAL then return false end
  end
  return true
end

local function addScore(key, added, product)
  if call('ZINCRBY', key, added, product) == '0' then call('ZREM', key, product) end
end

-- Adds the effects at some positions, all of one day, and each of another product.
local function addToDay(seller, values, run)
  local base, day = seller.base, seller.days[run.day]
  local dayUnits, dayRevenue, unitsSum, revenueSum, entries = day.units, day.revenue, 0, 0, seller.logs and {}
  for n = 1, #run do
    local at = run[n]
    local product, units, revenue = values[at + 1], values[at + 3], values[at + 4]
    local allUnits, allRevenue = seller.units, seller.revenue
    if seller.anyDelisted and isHidden(seller, product) then allUnits, allRevenue = base .. ':hidden', base .. ':hidden:revenue' end
    if units ~= '0' then
      addScore(dayUnits, units, product)
      addScore(allUnits, units, product)
    end
    if revenue ~= '0' then addScore(dayRevenue, revenue, product) end
    call('ZINCRBY', allRevenue, revenue, product)
    unitsSum, revenueSum = unitsSum + units, revenueSum + revenue
    if entries then entries[n] = run.day .. ' ' .. units .. ' ' .. revenue .. ' ' .. product end
  end
  for n, sum in ipairs({ run.orders, unitsSum, revenueSum }) do
    if sum ~= 0 then call('HINCRBY', base .. ':totals', day.fields[n], whole(sum)) end
  end
  if day.isNew then call('ZADD', base .. ':days', run.day, run.day) end
  if entries then appendLog(base, entries) end
end

-- Cuts effects into runs of one day. Within a run, those on one product are summed into the first of them.
local function addEffects(seller, values, positions)
  local run, firsts
  for n = 1, #positions do
    local at = positions[n]
    if not run or values[at + DAY] ~= run.day then
      if run then addToDay(seller, values, run) end
      run, firsts = { day = values[at + DAY], orders = 0 }, {}
    end
    run.orders = run.orders + values[at + ORDERS]
    local first = firsts[values[at + PRODUCT]]
    if first then
      for _, offset in pairs(OFFSET) do values[first + offset] = whole(values[first + offset] + values[at + offset]) end
    else
      firsts[values[at + PRODUCT]], run[#run + 1] = at, at
    end
  end
  if run then addToDay(seller, values, run) end
end

-- Stores the record if the expected one is there, and `fits`. Otherwise gives the verdict.
local function writeRecord(key, field, expected, record, fits)
  if expected == '' and record ~= '' and fits and try('HSETNX', key, field, record) == 1 then return nil end
  local stored = try('HGET', key, field) or ''
  if type(stored) == 'table' then return { error = wrongType(key, 'hash') } end
  if stored == record then return 'repeat' end
  if stored ~= expected then return { stored = stored } end
  if not fits then return { error = "a product's total would pass 7e15, beyond which it cannot be kept exactly" } end
  if record == '' then call('HDEL', key, field) else call('HSET', key, field, record) end
end

-- Gives the verdicts by the changes' numbers, and whether anything was sold.
local function writeChanges(seller, values)
  local base, verdicts, effects, sold = seller.base, nil, {}, false
  local buckets, logged, at, number = base .. ':orders:', seller.hasFollowers and { 'orders' }, 1, 1
  while values[at] do
    local bucket, field, expected, record, unmatched, count = unpack(values, at, at + CHANGE_SIZE - 1)
    local from = at + CHANGE_SIZE
    at = from + count * EFFECT_SIZE
    local fits = not seller.nearLimit or staysExact(seller, values, from, at - 1)
    local verdict = writeRecord(buckets .. bucket, field, expected, record, fits)
    if verdict then
      verdicts = verdicts or {}
      verdicts[whole(number)] = verdict
    else
      for effect = from, at - 1, EFFECT_SIZE do effects[#effects + 1], sold = effect, true end
      -- Near the limit, each order must see the scores that the one before it left.
      if seller.nearLimit then
        addEffects(seller, values, effects)
        effects = {}
      end
      if unmatched > 0 then call('ZADD', base .. ':unmatched', 'NX', now, field) end
      if unmatched < 0 then call('ZREM', base .. ':unmatched', field) end
      if logged then logged[#logged + 1], logged[#logged + 2], logged[#logged + 3] = field, expected, record end
    end
    number = number + 1
  end
  addEffects(seller, values, effects)
  if logged and #logged > 1 then logChange(base, logged) end
  return verdicts, sold
end

-- `names` has a product, a name and its purchase's stamp, and so on. The later time wins, then revision, then name.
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
local function checkPart(board, base, terms, registered, large, lowers, anyUnmatched, days, names)
  local meta = base .. ':meta'
  local open, zone, wanted, currency, gaps, delisted, hold, viewedAt, watched = unpack(
    read('hash', 'HMGET', meta, 'open', 'zone', 'wanted', 'currency', 'gaps', 'delisted', 'hold', 'viewedAt', 'watched')
  )
  if hold ~= token and (token or isHeld(meta)) then return { locked = true } end
  if not open and not registered then return { unregistered = true } end
  local actualZone = zone or wanted or defaultZone
  if not token and terms ~= actualZone .. ' ' .. (currency or '') .. ' ' .. (gaps and redis.sha1hex(gaps) or '') then
    return { terms = { zone = actualZone, currency = currency or nil, gaps = gaps or nil } }
  end

  local seller = { board = board, base = base, open = open, newZone = not zone and actualZone, currency = currency }
  seller.anyDelisted, seller.nearLimit, seller.lowers = delisted and delisted ~= '0', large, lowers
  if #days > 0 then seller.days = checkFigures(seller, days) end
  if anyUnmatched then read('zset', 'ZCARD', base .. ':unmatched') end
  for _, name in ipairs(#names > 0 and { ':names', ':named' } or {}) do read('hash', 'HLEN', base .. name) end
  seller.logs = isFollowed(base, viewedAt, watched, now)
  if seller.logs then read('list', 'LLEN', base .. ':log') end
  seller.hasFollowers = call('EXISTS', base .. ':changes', base .. ':verifying') > 0
  return nil, seller
end

local function writePart(seller, names, values, currency, gaps)
  local base = seller.base
  local meta = base .. ':meta'
  if not seller.open then call('HSET', meta, 'open', '1') end
  if gaps ~= '' then call('HSET', meta, 'gaps', gaps) end
  local verdicts, sold = writeChanges(seller, values)
  if #names > 0 then writeNames(base, names) end
  if sold and seller.newZone then
    call('HSET', meta, 'zone', seller.newZone)
    if currency == '' then currency = defaultCurrency end
  end
  if currency ~= '' and not seller.currency then call('HSET', meta, 'currency', currency, 'currencyImplied', '1') end
  if gaps ~= '' then pcall(allChanged, base) end
  return { verdicts = verdicts }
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
