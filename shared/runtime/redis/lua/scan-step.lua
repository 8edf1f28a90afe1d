#!lua flags=no-writes
-- One step of a scan, for ../scan.ts.
-- KEYS: the hash, set or sorted set
-- ARGV: HSCAN, SSCAN or ZSCAN; the cursor; about how many to give
-- Result: the next cursor, and the entries
--@include scan

return { scan(ARGV[1], KEYS[1], ARGV[2], ARGV[3]) }
