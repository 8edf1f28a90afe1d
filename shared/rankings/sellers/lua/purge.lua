#!lua flags=allow-oom
-- Removes all of one seller in one step, so that no write can meet half of it. UNLINK frees large keys in
-- the background.
-- KEYS: the seller's meta; its all-time leaderboard
-- ARGV: base; the number of order buckets
-- Result: the number of keys removed
--@include ../../lua/seller
--@include ../../lua/cached

local meta, leaderboard, base, buckets = KEYS[1], KEYS[2], ARGV[1], tonumber(ARGV[2])

-- Errors are ignored, because a purge must also remove a seller with a key of the wrong type.
local existed = redis.call('EXISTS', meta)
pcall(allChanged, base)
redis.call('UNLINK', meta)

local removed = existed
local function remove(...)
  removed = removed + redis.call('UNLINK', ...)
end

for _, figure in ipairs(FIGURES) do
  remove(allTimeLeaderboard(leaderboard, base, figure, false), allTimeLeaderboard(leaderboard, base, figure, true))
  for _, day in ipairs(redis.pcall('ZRANGE', base .. ':days', 0, -1)) do remove(dayLeaderboard(base, day, figure)) end
end
for bucket = 0, buckets - 1 do remove(base .. ':orders:' .. bucket) end
-- The migration purges sellers too, which have :sealed and :dropped.
for name in ([[days unmatched listing names named totals catalogue categories rest changes verifying
  shop shop:products shop:wanted shop:sent sealed dropped]]):gmatch('%S+') do
  remove(base .. ':' .. name)
end
return removed
