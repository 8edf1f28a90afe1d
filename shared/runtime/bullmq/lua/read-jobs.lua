#!lua flags=no-writes
-- Reads the first of some jobs, up to about a megabyte.
--
-- KEYS: the first job
-- ARGV: the jobs' keys
-- Result: for each its data or nil; its progress; and what its failures say
local BYTES_PER_STEP = 1000000

local jobs, bytes = {}, 0
for i, key in ipairs(ARGV) do
  local data, progress, reason, trace = unpack(redis.call('HMGET', key, 'data', 'progress', 'failedReason', 'stacktrace'))
  jobs[i] = { data, progress or '', (reason or '') .. ' ' .. (trace or '') }
  bytes = bytes + #(data or '')
  if bytes > BYTES_PER_STEP then break end
end
return jobs
