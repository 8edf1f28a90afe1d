-- Removes all of one seller in one step, so that no write can meet half of it. UNLINK frees large keys in
-- the background.
-- KEYS: the seller's meta; its all-time board
-- ARGV: base; the number of order buckets
-- Result: the number of keys removed
--@include ../../lua/seller
--@include ../../lua/views

local meta, board, base, buckets = KEYS[1], KEYS[2], ARGV[1], tonumber(ARGV[2])

-- pcall: purging is also the way out of a key of the wrong type.
local views, days = redis.pcall('HGET', meta, 'views'), redis.pcall('ZRANGE', base .. ':days', 0, -1)
viewsUsedSince(base, type(views) == 'string' and views, math.huge)

local removed = redis.call('UNLINK', board)
for _, day in ipairs(days) do
  removed = removed + redis.call('UNLINK', dayBoard(base, day, 'units'), dayBoard(base, day, 'revenue'))
end
for bucket = 0, buckets - 1 do
  removed = removed + redis.call('UNLINK', base .. ':orders:' .. bucket)
end
for _, name in ipairs({ 'revenue', 'hidden', 'hidden:revenue', 'days', 'sealed', 'unmatched', 'listing', 'names', 'meta' }) do
  removed = removed + redis.call('UNLINK', base .. ':' .. name)
end
return removed
