-- Counts one day's distinct users.
-- KEYS: recent:
-- ARGV: base; the day, as 2026-12-25
-- Result: the count, and 1 if it is exact
--@include keys

local exact, estimate = visitorKeys(ARGV[2])
local size = redis.call('SCARD', exact)
if size <= EXACT_VISITORS then return { size, 1 } end
return { math.max(size, redis.call('PFCOUNT', estimate)), 0 }
