-- Reads one product's entry, totals and days.
-- KEYS: the seller's meta; its all-time board
-- ARGV: base; the product; then the days
-- Result: JSON; `Reply` in ../product.ts, or null if the product is unknown
--@include ../../lua/seller

local board, base, product = KEYS[2], ARGV[1], ARGV[2]

local listing = redis.call('HGET', base .. ':listing', product)
local entry = redis.call('HGET', base .. ':catalogue', product)
local reply = { name = redis.call('HGET', base .. ':names', product), entry = entry, delisted = isDelisted(listing) }
for _, figure in ipairs(FIGURES) do
  local scores = { redis.call('ZSCORE', allTimeBoard(board, base, figure, reply.delisted), product) }
  for i = 3, #ARGV do scores[i - 1] = redis.call('ZSCORE', dayBoard(base, ARGV[i], figure), product) end
  reply[figure] = scores
end
return (listing or entry or reply[CENSUS][1]) and cjson.encode(reply) or 'null'
