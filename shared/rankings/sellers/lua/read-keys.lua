#!lua flags=allow-oom
-- One step of reading some of a seller's keys, whatever type they turn out to have.
--
-- A reader that has no lock follows the seller's changes, which `logChange` adds to :verifying while that list exists.
-- Each step adds a bookmark and gets the entries since the last one, so it can be repeated. If that bookmark is gone,
-- the reader has missed something: a lock, a change that no entry describes, or a failover that lost writes.
--
-- KEYS: the seller's meta
-- ARGV: base; the last bookmark, or '' at the start; the next, or '' not to follow; the cursor in the first key; the keys
-- Result: JSON, `ReadReply` in ../access.ts; nil if the reader cannot follow
--@include ../../../runtime/redis/lua/scan
--@include ../../lua/lock

local SCANS = { hash = 'HSCAN', zset = 'ZSCAN' }
local MEMBERS_PER_SCAN, VALUES_PER_STEP, BYTES_PER_STEP = 500, 2000, 200000
-- The list of a reader that died must not grow for long.
local LAPSE_MS = 10000

local list, last, bookmark, cursor = ARGV[1] .. ':verifying', ARGV[2], ARGV[3], ARGV[4]
local step, count, bytes = { pieces = {} }, 0, 0

if bookmark ~= '' then
  if last == '' then
    if isLocked(KEYS[1]) or redis.call('EXISTS', list) == 1 then return nil end
  else
    local at = redis.call('LPOS', list, last, 'RANK', -1)
    if not at then return nil end
    redis.call('LTRIM', list, at, -1)
    step.changes = redis.call('LRANGE', list, 0, -1)
  end
  redis.call('RPUSH', list, bookmark)
  redis.call('PEXPIRE', list, LAPSE_MS)
end

for at = 5, #ARGV do
  local kind, values = redis.call('TYPE', ARGV[at]).ok, {}
  if SCANS[kind] then cursor, values = scan(SCANS[kind], ARGV[at], cursor, MEMBERS_PER_SCAN) else cursor = '0' end
  step.pieces[at - 4] = { type = kind, values = values[1] and values }
  for i = 1, #values do bytes = bytes + #values[i] end
  count = count + #values + 4
  if cursor ~= '0' or count >= VALUES_PER_STEP or bytes >= BYTES_PER_STEP then break end
end
step.cursor = cursor
return cjson.encode(step)
