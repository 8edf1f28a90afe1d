-- Schedules rows, leases them to workers and stores what those have loaded, for ../write.ts.
--@include keys

local HOUR, DAY = 3600, 86400
local MIN_RETRY, MAX_RETRY = 1, 30
local RECHECK = 0.1

local function expiryOf(lease)
  return tonumber(lease:match('^%S+'))
end

local function delayOf(row)
  return tonumber(call('ZSCORE', delays, row)) or 0
end

-- Moves a row to another waiting list. It stays in the schedule, an hour ahead, so that it is not leased from there.
local function waitIn(list, row, due, now)
  call('ZADD', list, 'LT', due, row)
  call('ZADD', schedule, now + HOUR, row)
end

-- Ending the lease is what stops a load under way from bringing the row back. True if a value was removed.
local function uncache(row, now)
  for _, key in ipairs({ schedule, delays, retries, alone, slow }) do call('ZREM', key, row) end
  call('HDEL', leases, row)
  call('ZADD', uncached, now + DAY, row)
  return call('DEL', valueKey(row)) == 1
end

-- The latest event wins, and on a tie the shorter delay, so uncaching beats caching.
local function wins(event)
  local stamp = call('HGET', stamps, event.row)
  if not stamp then return true end
  local time, delay = stamp:match('^(%S+) (%S+)$')
  return event.at > tonumber(time) or (event.at == tonumber(time) and tonumber(event.delay) < tonumber(delay))
end

-- Answers each event with applied, removed (applied, and a value went) or repeat.
operations['row.schedule'] = function(params)
  return eachItem(params.items, function(event)
    if not wins(event) then return 'repeat' end
    call('HSET', stamps, event.row, string.format('%d %s', event.at, event.delay))
    if event.delay == '0' then return uncache(event.row, params.now) and 'removed' or 'applied' end
    call('ZADD', delays, event.delay, event.row)
    call('ZADD', schedule, 'LT', params.now, event.row)
    call('ZREM', uncached, event.row)
    return 'applied'
  end)
end

-- Forgets up to `limit` rows that were uncached a day ago, and gives their number.
function operations.forget(params)
  local rows = call('ZRANGEBYSCORE', uncached, '-inf', params.now, 'LIMIT', 0, params.limit)
  if #rows > 0 then
    call('HDEL', stamps, unpack(rows))
    call('ZREM', uncached, unpack(rows))
  end
  return #rows
end

-- Leases up to `limit` rows of a list, those that have been due longest. A leased row is due again when its lease
-- expires, so a worker that dies loses none. Also gives the rows whose value it removed.
function operations.lease(params)
  local list, now, expiry = LISTS[params.list], params.now, params.token:match('^%S+')
  local rows, removed = {}, {}
  local due = call('ZRANGEBYSCORE', list, '-inf', now, 'WITHSCORES', 'LIMIT', 0, params.limit)
  for i = 1, #due, 2 do
    local row, dueAt = due[i], due[i + 1]
    local lease = call('HGET', leases, row)
    if delayOf(row) <= 0 or (list ~= schedule and not call('ZSCORE', schedule, row)) then
      if uncache(row, now) then removed[#removed + 1] = row end
    elseif lease and expiryOf(lease) > now then
      -- It was scheduled anew during a load. Taking the lease away could starve a row that is scheduled often.
      call('ZADD', list, now + RECHECK, row)
    elseif list == schedule and call('ZSCORE', slow, row) then
      waitIn(slow, row, dueAt, now)
    else
      call('HSET', leases, row, params.token)
      call('ZADD', schedule, expiry, row)
      for _, other in ipairs({ retries, alone, slow }) do call('ZREM', other, row) end
      -- Another program may write 0 or -inf for "now", which is not decades of lateness.
      rows[#rows + 1] = { rowId = row, dueAt = 1000 * math.max(tonumber(dueAt), now - HOUR) }
    end
  end
  return { rows = rows[1] and rows, removed = removed[1] and removed, more = #due == 2 * params.limit }
end

-- True if the value changed. An empty `json` means that the row is gone.
local function storeValue(row, json)
  if json == '' then return call('DEL', valueKey(row)) == 1 end
  -- pcall: a key of another type is simply replaced.
  if redis.pcall('GET', valueKey(row)) == json then return false end
  call('SET', valueKey(row), json)
  return true
end

local function finishLoad(load, json, params)
  local row, now, expiry = load.rowId, params.now, expiryOf(params.token)
  if now >= expiry or call('HGET', leases, row) ~= params.token then return 'discarded' end
  local delay, due = delayOf(row), tonumber(call('ZSCORE', schedule, row))
  if delay <= 0 or not due then return uncache(row, now) and 'changed' or 'discarded' end
  call('HDEL', leases, row)

  -- A timeout counts as a failure only once the row has had a request to itself, and all of ROW_TIMEOUT.
  if load.timedOut and params.list ~= 'slow' then
    waitIn(params.list == 'alone' and slow or alone, row, load.dueAt / 1000, now)
    return 'deferred'
  end
  if load.failed then
    local pause = math.min(math.max(delay, MIN_RETRY), MAX_RETRY) * (1 + math.random() / 2)
    waitIn(params.wasSlow and slow or retries, row, now + pause, now)
    return 'failed'
  end
  if params.wasSlow then call('ZADD', slow, '+inf', row) end
  -- Any other due time was set during the load, by someone who wants a newer read than this one.
  if due == expiry then call('ZADD', schedule, math.max(load.dueAt, params.countFrom) / 1000 + delay, row) end
  return storeValue(row, json) and 'changed' or 'unchanged'
end

-- Ends the loads of one lease, whose JSON follows in ARGV, and answers each with a `LoadOutcome`.
function operations.finish(params)
  local outcomes = {}
  for i, load in ipairs(params.loads) do outcomes[i] = finishLoad(load, ARGV[2 + i], params) end
  return outcomes
end

-- Writes entries of ../backup.ts, but leaves a row that is known here as it is. Answers true if it stored a value.
function operations.restore(params)
  return eachItem(params.items, function(entry)
    local row = entry.id
    if call('HEXISTS', stamps, row) == 1 or call('ZSCORE', delays, row) then return false end
    if entry.stamp then call('HSET', stamps, row, entry.stamp) end
    if entry.forgetAt then call('ZADD', uncached, entry.forgetAt, row) end
    if entry.delay then call('ZADD', delays, entry.delay, row) end
    if entry.due then call('ZADD', schedule, entry.due, row) end
    if entry.value then call('SET', valueKey(row), entry.value) end
    return entry.value ~= nil
  end)
end

return runOperation()
