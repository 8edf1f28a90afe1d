-- Delists or relists products of one seller, moving their all-time totals off or onto the public boards.
--
-- KEYS: the seller's meta; its all-time board
-- ARGV: base; now in seconds; then for each event: product, listing (2 x its time, plus 1 to delist, so delist wins a tie)
-- Result: for each event 'latest'; 'repeat' if a later one says the same; or 'lost' if that says the opposite
--@include ../../lua/seller
--@include ../../lua/views

local meta, board, base, now = KEYS[1], KEYS[2], ARGV[1], ARGV[2]

-- Reading every key first fails on a wrong type before anything is written.
for _, figure in ipairs(FIGURES) do
  redis.call('ZCARD', allTimeBoard(board, base, figure, false))
  redis.call('ZCARD', allTimeBoard(board, base, figure, true))
end

local function move(product, hide)
  -- First, since it may fail, and does no harm if nothing follows.
  productsChanged(base, { product }, now)
  redis.call('HINCRBY', meta, 'delisted', hide and 1 or -1)
  for _, figure in ipairs(FIGURES) do
    local from = allTimeBoard(board, base, figure, not hide)
    local score = redis.call('ZSCORE', from, product)
    if score then
      redis.call('ZADD', allTimeBoard(board, base, figure, hide), score, product)
      redis.call('ZREM', from, product)
    end
  end
end

local results = {}
for i = 3, #ARGV, 2 do
  local product, listing = ARGV[i], ARGV[i + 1]
  local stored = redis.call('HGET', base .. ':listing', product)
  local differs = isDelisted(listing) ~= isDelisted(stored)
  if stored and tonumber(listing) <= tonumber(stored) then
    results[#results + 1] = differs and 'lost' or 'repeat'
  else
    if differs then move(product, isDelisted(listing)) end
    redis.call('HSET', base .. ':listing', product, listing)
    results[#results + 1] = 'latest'
  end
end
return results
