-- Delists or relists products of one seller, moving their all-time totals off or onto the public boards.
--
-- KEYS: the seller's meta; its all-time board
-- ARGV: base; then for each event: product, listing (2 x its time, plus 1 to delist, so delist wins a tie)
-- Result: for each event, 1 if it is the latest for its product, else 0
--@include ../../lua/seller
--@include ../../lua/views

local meta, board, base = KEYS[1], KEYS[2], ARGV[1]

-- Reading every key first fails on a wrong type before anything is written.
local views = viewsUsedSince(base, redis.call('HGET', meta, 'views'), 0)
for id in pairs(views) do redis.call('SCARD', (select(3, viewKeys(base, id)))) end
for _, by in ipairs({ 'units', 'revenue' }) do
  redis.call('ZCARD', allTimeBoard(board, base, by, false))
  redis.call('ZCARD', allTimeBoard(board, base, by, true))
end

local function move(product, hide)
  redis.call('HINCRBY', meta, 'delisted', hide and 1 or -1)
  for _, by in ipairs({ 'units', 'revenue' }) do
    local from = allTimeBoard(board, base, by, not hide)
    local score = redis.call('ZSCORE', from, product)
    if score then
      redis.call('ZADD', allTimeBoard(board, base, by, hide), score, product)
      redis.call('ZREM', from, product)
    end
  end
  for id in pairs(views) do redis.call('SADD', select(3, viewKeys(base, id)), product) end
end

local results = {}
for i = 2, #ARGV, 2 do
  local product, listing = ARGV[i], ARGV[i + 1]
  local stored = redis.call('HGET', base .. ':listing', product)
  local latest = not stored or tonumber(listing) > tonumber(stored)
  if latest then
    redis.call('HSET', base .. ':listing', product, listing)
    if isDelisted(listing) ~= isDelisted(stored) then move(product, isDelisted(listing)) end
  end
  results[#results + 1] = latest and 1 or 0
end
return results
