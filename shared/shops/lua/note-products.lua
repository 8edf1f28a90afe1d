-- Remembers which variants each product has had, since a deletion names only the product. A product is stored as JSON
-- { statedAt: when its variants were last listed in full; deletedAt; variants: id -> when it was last heard of }.
-- KEYS: the seller's meta
-- ARGV: base; JSON, a list of `News` as in ../products.ts
-- Result: { variant, time from which it is gone } for those of the news that are gone
--@include shop

local key, gone = shop .. ':products', {}
if not isConnected() then return gone end

for _, news in ipairs(cjson.decode(ARGV[2])) do
  local product = cjson.decode(redis.call('HGET', key, news.productId) or '{"statedAt":0,"variants":{}}')
  local variants, concerned = product.variants, {}
  for _, id in ipairs(news.variantIds) do
    local known = variants[id]
    variants[id] = news.kind == 'sold' and known or math.max(known or 0, news.at)
    concerned[id] = variants[id]
  end
  if news.kind == 'all' or news.kind == 'found' then product.statedAt = math.max(product.statedAt, news.at) end
  if news.kind == 'found' and news.at > (product.deletedAt or 0) then product.deletedAt = nil end
  if news.kind == 'deleted' then product.deletedAt = product.deletedAt or news.at end
  redis.call('HSET', key, news.productId, cjson.encode(product))

  for id, heardAt in pairs(news.kind == 'sold' and concerned or variants) do
    if product.deletedAt then
      gone[#gone + 1] = { id, math.max(product.deletedAt, heardAt) }
    elseif heardAt > 0 and heardAt < product.statedAt then
      gone[#gone + 1] = { id, heardAt + 1 }
    end
  end
end
return gone
