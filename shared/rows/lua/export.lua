#!lua flags=no-writes
-- Reads rows for ../backup.ts, as many as a few milliseconds allow.
-- KEYS, ARGV: as in rows.lua; then the rows
-- Result: how many are done; JSON entries
--@include rows
local ROWS_PER_STEP, BYTES_PER_STEP = 150, 200000
local entries, bytes = {}, 0

-- A row that waits in another list is only parked in the schedule.
local function dueOf(row)
  local earliest
  for _, list in pairs(LISTS) do
    local due = redis.call('ZSCORE', list, row)
    if due and due ~= 'inf' and (not earliest or tonumber(due) < tonumber(earliest)) then earliest = due end
  end
  return earliest
end

for i = 3, math.min(#ARGV, 2 + ROWS_PER_STEP) do
  local row = ARGV[i]
  local value = redis.call('GET', valueKey(row)) or nil
  entries[#entries + 1] = {
    id = row,
    stamp = redis.call('HGET', stamps, row) or nil,
    delay = redis.call('ZSCORE', delays, row) or nil,
    due = dueOf(row),
    value = value,
    forgetAt = redis.call('ZSCORE', uncached, row) or nil,
  }
  bytes = bytes + #(value or '')
  if bytes > BYTES_PER_STEP then break end
end
return { #entries, cjson.encode(entries) }
