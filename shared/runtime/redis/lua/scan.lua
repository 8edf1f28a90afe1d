-- SCAN, HSCAN, SSCAN or ZSCAN with a cursor that may be kept. Redis's own cursor means something only to the process that
-- gave it: after a restart, a failover or a slot move it skips members, with no error. This one names its process,
-- and in any other the scan starts again. As in every scan, a member may come twice.

local function processId()
  return redis.call('INFO', 'server'):match('run_id:(%x+)')
end

-- The cursor is '0' at the start and at the end. Returns the next one, and the entries.
local function scan(command, key, cursor, count, ...)
  local process, position = cursor:match('^(%x+):(%d+)$')
  local here = process and processId()
  if not process or process ~= here then position = '0' end
  local reply = command == 'SCAN' and redis.call(command, position, 'COUNT', count, ...)
    or redis.call(command, key, position, 'COUNT', count)
  local after, entries = unpack(reply)
  return after == '0' and after or (here or processId()) .. ':' .. after, entries
end
