#!lua flags=no-writes
-- One step of a scan for keys, with a cursor like that of scan.lua.
-- KEYS: any name in the keys' slot
-- ARGV: the cursor; the pattern; the type; about how many keys to look at
-- Result: the next cursor, and the keys
--@include scan

local here = processId()
local position = ARGV[1]:match('^' .. here .. ':(%d+)$') or '0'
local after, keys = unpack(redis.call('SCAN', position, 'MATCH', ARGV[2], 'TYPE', ARGV[3], 'COUNT', ARGV[4]))
return { after == '0' and after or here .. ':' .. after, keys }
