-- Writes order records together with their effect on the boards, each only if its stored record is the one
-- that the caller worked from. ../wire.ts names every field that comes in or goes out.
--
-- KEYS: the first part's meta
-- ARGV: JSON { now (seconds), arrival (what goes before a record), defaultZone, defaultCurrency, holder }; the parts
-- Result: JSON, a reply per part
--@given PART, CHANGE and EFFECT
--@include ../../lua/seller
--@include ../../lua/views
--@include ../../lua/hold
--@include undo
--@include boards

local given, input = cjson.decode(ARGV[1]), cjson.decode(ARGV[2])
local now, arrival = given.now, given.arrival

-- Stores the record if the expected one is there. Otherwise returns the verdict.
local function writeRecord(key, field, expected, record, sealed)
  if expected == '' and record ~= '' and not sealed and call('HSETNX', key, field, arrival .. record) == 1 then
    return note(restoreField, key, field, false)
  end
  local value = call('HGET', key, field)
  local stored = value and value:sub(value:find(' ', 1, true) + 1) or ''
  if stored ~= expected and stored ~= record then return { stored = stored } end
  if stored == expected and sealed then return 'sealed' end
  -- A repeat is written too: retention runs from an order's last event.
  if record ~= '' then
    call('HSET', key, field, (given.holder and value and value:match('^%S* ') or arrival) .. record)
    note(restoreField, key, field, value)
  end
  return stored ~= expected and 'repeat' or nil
end

-- Returns the verdicts, the positions of the effects to add, the days that had an event, and for orders that start
-- or stop waiting for their purchase, whether they wait now.
local function writeRecords(base, at, count, anySealed)
  local verdicts, effects, days, unmatched = nil, {}, {}, nil
  local buckets, CHANGE, effectSize = base .. ':orders:', CHANGE, EFFECT.size
  for number = 1, count do
    local field, expected, record = input[at + CHANGE.field], input[at + CHANGE.expected], input[at + CHANGE.record]
    local firstDay, day = input[at + CHANGE.firstDay], input[at + CHANGE.day]
    local sealed = anySealed and firstDay ~= '' and call('SISMEMBER', base .. ':sealed', firstDay) == 1
    local verdict = writeRecord(buckets .. input[at + CHANGE.bucket], field, expected, record, sealed)
    local firstEffect = at + CHANGE.size
    at = firstEffect + input[at + CHANGE.effects] * effectSize

    if day ~= '' and (not verdict or verdict == 'repeat') then days[day] = true end
    if verdict then
      verdicts = verdicts or {}
      verdicts[whole(number)] = verdict
    else
      for effect = firstEffect, at - 1, effectSize do effects[#effects + 1] = effect end
      if (day == '' and record ~= '') or (firstDay ~= '' and expected ~= '') then
        unmatched = unmatched or {}
        unmatched[field] = day == ''
      end
    end
  end
  return verdicts, effects, days, unmatched
end

local function writePart(at)
  local board, base = input[at + PART.board], input[at + PART.base]
  local meta = base .. ':meta'
  local open, zone, wanted, delisted, anySealed, hold, viewedAt, watched =
    unpack(call('HMGET', meta, 'open', 'zone', 'wanted', 'delisted', 'sealed', 'hold', 'viewedAt', 'watched'))
  if hold ~= (given.holder or false) and (given.holder or isHeld(meta)) then return { held = true } end
  if not open and not input[at + PART.registered] then return { unregistered = true } end
  local actualZone = zone or wanted or given.defaultZone
  if actualZone ~= input[at + PART.zone] then return { zone = actualZone } end

  local verdicts, effects, days, unmatched = writeRecords(base, at + PART.size, input[at + PART.changes], anySealed)
  local runs = dayRuns(input, effects)
  for _, run in ipairs(runs) do
    addToBoards(input, run, board, base, delisted and delisted ~= '0')
    addToTotals(input, run, base)
    days[run.day] = true
  end

  -- What follows is not noted. Only its first write can fail, since the other keys are read before it.
  local names, followed = namesIn(input, runs), isFollowed(base, viewedAt, watched, now)
  if names then call('HLEN', base .. ':names') end
  if unmatched then call('ZCARD', base .. ':unmatched') end
  if followed then call('LLEN', base .. ':log') end
  for day in pairs(days) do call('ZADD', base .. ':days', 'GT', now, day) end
  if names then call('HSET', base .. ':names', unpack(names)) end
  if followed then appendLog(base, logEntries(input, runs)) end
  for field, waits in pairs(unmatched or {}) do
    if waits then call('ZADD', base .. ':unmatched', 'NX', now, field) else call('ZREM', base .. ':unmatched', field) end
  end
  if not open then call('HSET', meta, 'open', '1') end
  if not zone and next(days) then
    call('HSET', meta, 'zone', actualZone)
    if given.defaultCurrency then call('HSETNX', meta, 'currency', given.defaultCurrency) end
  end
  return { verdicts = verdicts }
end

local function nextPart(at)
  local count, size, effects, effectSize = input[at + PART.changes], CHANGE.size, CHANGE.effects, EFFECT.size
  at = at + PART.size
  for _ = 1, count do at = at + size + input[at + effects] * effectSize end
  return at
end

local replies, at = {}, 1
while at <= #input do
  local ok, reply = pcall(writePart, at)
  if ok then
    keep()
  else
    undo()
    local reason = reasonOf(reply)
    if reason:find('WRONGTYPE Operation') then
      reason = 'WRONGTYPE a key starting with ' .. input[at + PART.base] .. ' has the wrong type'
    elseif reason:find('would overflow') then
      reason = "a day's total would pass 9e18, beyond which it cannot be kept exactly"
    elseif not reason:find('cannot be kept exactly') then
      -- Not the order's fault: Redis is full or read-only, and the caller waits that out.
      return redis.error_reply(reason)
    end
    reply = { error = reason }
  end
  replies[#replies + 1], at = reply, nextPart(at)
end
return cjson.encode(replies)
