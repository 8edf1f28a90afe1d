#!lua flags=no-writes
-- One step of a scan, for ../scan.ts.
-- KEYS: the hash, set or sorted set; for SCAN, any name in the keys' slot
-- ARGV: the command; the cursor; about how many to look at; for SCAN, its other options
-- Result: the next cursor, and the entries
--@include scan

return { scan(ARGV[1], KEYS[1], unpack(ARGV, 2)) }
