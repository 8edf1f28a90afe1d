#!lua flags=no-writes
-- One step of reading several of a seller's keys, whatever type they turn out to have.
-- KEYS: the seller's meta
-- ARGV: JSON, for each key { key, type, unread }; the cursor within the first
-- Result: JSON { keys: for each one reached { entries } or { wrongType } or {}; cursor: within the last, '0' at its end }
--@include ../../../runtime/redis/lua/scan

local STEP = 1000
local SCANS = { hash = 'HSCAN', set = 'SSCAN', zset = 'ZSCAN' }

local keys, cursor, seen = {}, ARGV[2], 0
for i, wanted in ipairs(cjson.decode(ARGV[1])) do
  local actual, entries = redis.call('TYPE', wanted.key).ok, {}
  if actual == wanted.type and not wanted.unread then
    cursor, entries = scan(SCANS[actual], wanted.key, cursor, STEP)
  else
    cursor = '0'
  end
  keys[i] = { entries = entries[1] and entries, wrongType = actual ~= wanted.type and actual ~= 'none' and actual or nil }
  seen = seen + #entries / 2
  if cursor ~= '0' or seen >= STEP then break end
end
return cjson.encode({ keys = keys, cursor = cursor })
