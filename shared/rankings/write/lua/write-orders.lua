-- Writes order records together with their effect on the boards, each only if its stored record is the one
-- that the caller worked from. A part, which is some orders of one seller, is written whole or not at all.
--
-- KEYS: the first part's meta
-- ARGV: now in seconds; the stamp that goes before a record; the default time zone; the parts, as one flat JSON
--       array, since making nested tables would take longer than the writes
--   part    board, base, zone the caller assumed, whether it has registered the seller, number of values in
--           the orders that follow
--   order   bucket, field, expected record, new record, day token if the purchase is new, day or '',
--           number of effects that follow. A record of '' is none, and '?' only asks what is stored.
--   effect  day, product, units, revenue, name or ''
-- Result: JSON { part number: reply }, with no entry for a part that went through as it was
--   reply   { unregistered } or { zone } or { error }: nothing was written
--           { orders: { order number: 'repeat' or 'sealed' or [stored record] }, views: how many the seller has }:
--           the other orders were written
--@include ../../lua/seller
--@include ../../lua/views
--@include undo
--@include boards

local now, stamp, defaultZone, input = ARGV[1], ARGV[2], ARGV[3], cjson.decode(ARGV[4])
local PART, ORDER = 5, 7

-- Stores the record if the expected one is there. Otherwise returns the verdict.
local function writeRecord(key, field, expected, record, sealed)
  if expected == '' and record ~= '' and not sealed and call('HSETNX', key, field, stamp .. record) == 1 then
    return note('field', key, field, false)
  end
  local value = call('HGET', key, field)
  local stored = value and value:sub(value:find(' ', 1, true) + 1) or ''
  if stored ~= expected and stored ~= record then return { stored } end
  if stored == expected and sealed then return 'sealed' end
  -- A repeat is written too: retention runs from an order's last event.
  if record ~= '' then
    call('HSET', key, field, stamp .. record)
    note('field', key, field, value)
  end
  return stored ~= expected and 'repeat' or nil
end

-- Returns the number of orders, their verdicts, the positions of the effects to add, the days that had an event,
-- and for orders that start or stop waiting for their purchase, whether they wait now.
local function writeRecords(base, at, last, anySealed)
  local verdicts, effects, days, unmatched = nil, {}, {}, nil
  local buckets, number = base .. ':orders:', 0
  while at <= last do
    local bucket, field, expected, record, firstDay, day, count = unpack(input, at, at + ORDER - 1)
    local sealed = anySealed and firstDay ~= '' and call('SISMEMBER', base .. ':sealed', firstDay) == 1
    local verdict = writeRecord(buckets .. bucket, field, expected, record, sealed)
    at, number = at + ORDER, number + 1
    if day ~= '' and (not verdict or verdict == 'repeat') then days[day] = true end
    if verdict then
      verdicts = verdicts or {}
      verdicts[string.format('%d', number)] = verdict
    else
      for effect = at, at + (count - 1) * EFFECT, EFFECT do
        effects[#effects + 1], days[input[effect]] = effect, true
      end
      if (day == '' and record ~= '') or (firstDay ~= '' and expected ~= '') then
        unmatched = unmatched or {}
        unmatched[field] = day == ''
      end
    end
    at = at + count * EFFECT
  end
  return number, verdicts, effects, days, unmatched
end

local function writePart(at)
  local board, base, assumedZone, registered, size = unpack(input, at, at + PART - 1)
  local meta = base .. ':meta'
  local open, zone, wanted, delisted, anySealed, views =
    unpack(call('HMGET', meta, 'open', 'zone', 'wanted', 'delisted', 'sealed', 'views'))
  if not open and not registered then return { unregistered = true } end
  local actualZone = zone or wanted or defaultZone
  if actualZone ~= assumedZone then return { zone = actualZone } end

  local orders, verdicts, effects, days, unmatched = writeRecords(base, at + PART, at + PART + size - 1, anySealed)
  if #effects > 1 then effects = summed(input, effects) end
  local names = addToBoards(input, effects, board, base, delisted and delisted ~= '0')
  views = views and addToViews(input, effects, base, viewsUsedSince(base, views, now - VIEW_IDLE_SECONDS), orders == 1)

  -- What follows is not noted. Only its first write can fail, since the other keys are read before it.
  if names then call('HLEN', base .. ':names') end
  if unmatched then call('ZCARD', base .. ':unmatched') end
  for day in pairs(days) do call('ZADD', base .. ':days', 'GT', now, day) end
  if names then call('HSET', base .. ':names', unpack(names)) end
  if unmatched then
    for field, waits in pairs(unmatched) do
      if waits then call('ZADD', base .. ':unmatched', 'NX', now, field) else call('ZREM', base .. ':unmatched', field) end
    end
  end
  if not open then call('HSET', meta, 'open', '1') end
  if not zone and next(days) then call('HSET', meta, 'zone', actualZone) end
  return (verdicts or views) and { orders = verdicts, views = views or nil }
end

local replies, at, number = {}, 1, 1
while at <= #input do
  local ok, reply = pcall(writePart, at)
  if ok then
    keep()
  else
    undo()
    local reason = type(reply) == 'table' and reply.err or tostring(reply)
    if reason:find('WRONGTYPE Operation') then
      reason = 'WRONGTYPE a key starting with ' .. input[at + 1] .. ' has the wrong type'
    elseif not reason:find('cannot be kept exactly') then
      -- Not the order's fault: Redis is full or read-only, and the caller waits that out.
      return redis.error_reply(reason)
    end
    reply = { error = reason }
  end
  if reply then replies[string.format('%d', number)] = reply end
  at, number = at + PART + input[at + PART - 1], number + 1
end
return cjson.encode(replies)
