-- Reads one product's totals and days.
-- KEYS: the seller's meta; its all-time board
-- ARGV: base; the product; then the days
-- Result: nothing if the product is unknown, else name, 1 if delisted, all-time units and revenue, then each
--   day's units and revenue
--@include ../../lua/seller

local board, base, product = KEYS[2], ARGV[1], ARGV[2]

local listing, name = redis.call('HGET', base .. ':listing', product), redis.call('HGET', base .. ':names', product)
local hidden = isDelisted(listing)
local revenue = redis.call('ZSCORE', allTimeBoard(board, base, 'revenue', hidden), product)
if not revenue and not listing then return {} end

local result = { name, hidden and 1 or 0, redis.call('ZSCORE', allTimeBoard(board, base, 'units', hidden), product), revenue }
for i = 3, #ARGV do
  result[#result + 1] = redis.call('ZSCORE', dayBoard(base, ARGV[i], 'units'), product)
  result[#result + 1] = redis.call('ZSCORE', dayBoard(base, ARGV[i], 'revenue'), product)
end
return result
