#!lua flags=no-writes
-- Reads rows for ../backup.ts.
--@include keys

-- About this many bytes of a value take as long as a command.
local BYTES_PER_COMMAND = 200

-- A row may be in several lists, and is due at the earliest of their times.
local function dueOf(row)
  local earliest
  for _, list in pairs(LISTS) do
    local due = call('ZSCORE', list, row)
    if due and due ~= 'inf' and (not earliest or tonumber(due) < tonumber(earliest)) then earliest = due end
  end
  return earliest
end

function operations.export(params)
  return eachItem(params.items, function(row)
    local value = call('GET', valueKey(row)) or nil
    work = work + #(value or '') / BYTES_PER_COMMAND
    return {
      id = row,
      stamp = call('HGET', stamps, row) or nil,
      delay = call('ZSCORE', delays, row) or nil,
      due = dueOf(row),
      value = value,
      forgetAt = call('ZSCORE', uncached, row) or nil,
    }
  end)
end

return runOperation()
