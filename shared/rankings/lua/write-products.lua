-- Sets the details of one seller's products, and delists or relists them, which moves their all-time totals off or onto
-- the public leaderboards.
--
-- KEYS: the seller's meta; its all-time leaderboard
-- ARGV: base; JSON, for each event { productId } and either `details` as they are stored, or `listing`:
--       2 x its time, plus 1 to delist, so that delist wins a tie
-- Result: for each event 'applied'; 'repeat' if a later one says the same; 'lost' if that says otherwise; or 'locked'
--@include ../../runtime/redis/lua/wrong-type
--@include seller
--@include cached
--@include lock

local meta, leaderboard, base, events = KEYS[1], KEYS[2], ARGV[1], cjson.decode(ARGV[2])

local locked = isLocked(meta)
-- Reading every key first fails on a wrong type before anything is written.
for _, name in ipairs({ ':categories', ':catalogue', ':listing' }) do redis.call('HLEN', base .. name) end
for _, figure in ipairs(FIGURES) do
  redis.call('ZCARD', allTimeLeaderboard(leaderboard, base, figure, false))
  redis.call('ZCARD', allTimeLeaderboard(leaderboard, base, figure, true))
end

local changed = { 'products' }

local function move(product, hide)
  redis.call('HINCRBY', meta, 'delisted', hide and 1 or -1)
  for _, figure in ipairs(FIGURES) do
    local from = allTimeLeaderboard(leaderboard, base, figure, not hide)
    local score = redis.call('ZSCORE', from, product)
    if score then
      redis.call('ZADD', allTimeLeaderboard(leaderboard, base, figure, hide), score, product)
      redis.call('ZREM', from, product)
    end
  end
end

local function setListing(product, listing)
  local stored = redis.call('HGET', base .. ':listing', product)
  local differs = isDelisted(listing) ~= isDelisted(stored)
  if stored and tonumber(listing) <= tonumber(stored) then return differs and 'lost' or 'repeat' end
  if differs then
    move(product, isDelisted(listing))
    changed[#changed + 1] = product
  end
  redis.call('HSET', base .. ':listing', product, listing)
  return 'applied'
end

local function countCategories(value, step)
  for _, category in ipairs(readDetails(value).categories or {}) do
    if redis.call('HINCRBY', base .. ':categories', category, step) <= 0 then
      redis.call('HDEL', base .. ':categories', category)
    end
  end
end

local function setDetails(product, value)
  local stored = redis.call('HGET', base .. ':catalogue', product)
  local precedence, json = splitDetails(value)
  local storedPrecedence, storedJson = -math.huge, nil
  if stored then storedPrecedence, storedJson = splitDetails(stored) end
  if precedence < storedPrecedence or (precedence == storedPrecedence and not bytesGreater(json, storedJson)) then
    return json == storedJson and 'repeat' or 'lost'
  end
  if json ~= storedJson then
    countCategories(stored, -1)
    countCategories(value, 1)
    changed[#changed + 1] = product
  end
  redis.call('HSET', base .. ':catalogue', product, value)
  return 'applied'
end

if not locked then redis.call('HSET', meta, 'open', '1') end
local results = {}
for i, event in ipairs(events) do
  local set = event.details and setDetails or setListing
  results[i] = locked and 'locked' or set(event.productId, event.details or event.listing)
end
if #changed > 1 then
  productsChanged(base)
  logChange(base, changed)
end
return results
