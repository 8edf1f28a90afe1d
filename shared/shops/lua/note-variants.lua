-- Remembers which variants each product has had, since a deletion names only the product. Two kinds of field, in JSON:
--   <product>    { statedAt: when its variants were last listed in full; deletedAt; variants: id -> when last heard of;
--                and where sales count by SKU, skus: the set of all it has had; statusAt; isListed: its status then }
--   "sku <sku>"  { owners: product -> the set of its variants that have had it; isListed; at: the time of that listing }
-- KEYS: the seller's meta
-- ARGV: base; JSON, a list of `VariantNews` as in ../variants.ts
-- Result: { 'delist' or 'relist', id, time } for the variants that are gone, or for each SKU that the news is about
--@include ../../runtime/redis/lua/wrong-type

local key, listings = ARGV[1] .. ':shop:products', {}
if redis.call('HEXISTS', ARGV[1] .. ':shop', 'settings') == 0 then return listings end

local function load(field, empty) return cjson.decode(redis.call('HGET', key, field) or empty) end
local function save(field, value) redis.call('HSET', key, field, cjson.encode(value)) end

local products = {}
local function productOf(id)
  products[id] = products[id] or load(id, '{"statedAt":0,"variants":{}}')
  return products[id]
end

local function goneAt(product, variant)
  local heardAt = product.variants[variant] or 0
  if product.deletedAt then return math.max(product.deletedAt, heardAt) end
  if heardAt > 0 and heardAt < product.statedAt then return heardAt + 1 end
end

local function addOwner(sku, productId, variant, at)
  local record = load('sku ' .. sku, '{"owners":{},"isListed":true,"at":0}')
  local variants = record.owners[productId] or {}
  -- The real variant replaces the SKU that stood in for it: see adoptSkus.
  variants[sku] = nil
  variants[variant] = true
  record.owners[productId], record.at = variants, math.max(record.at, at)
  productOf(productId).skus[sku] = true
  save('sku ' .. sku, record)
end

-- Format 1 stored SKUs in place of variants. Each follows its product until its variant is known.
local function adoptSkus(productId, product)
  product.skus = {}
  for sku, heardAt in pairs(product.variants) do
    if not goneAt(product, sku) then
      addOwner(sku, productId, sku, heardAt)
      product.variants[sku] = 0
    end
  end
end

-- A SKU is listed while any variant that has had it is on sale. Each change is dated after the last, so that it wins.
local function listSku(sku, at)
  local record, isListed = load('sku ' .. sku), false
  for productId, variants in pairs(record.owners) do
    local product = productOf(productId)
    for variant in pairs(variants) do
      isListed = isListed or (product.isListed ~= false and not goneAt(product, variant))
    end
  end
  record.at = math.max(at, record.at + (isListed == record.isListed and 0 or 1))
  record.isListed = isListed
  save('sku ' .. sku, record)
  if record.at > 0 then listings[#listings + 1] = { isListed and 'relist' or 'delist', sku, record.at } end
end

for _, news in ipairs(cjson.decode(ARGV[2])) do
  local product, isSale, named = productOf(news.productId), news.kind == 'sold', {}
  if news.skus and not product.skus then adoptSkus(news.productId, product) end

  for _, id in ipairs(news.variantIds) do
    local known = product.variants[id]
    product.variants[id] = isSale and known or math.max(known or 0, news.at)
    named[id] = true
  end
  if news.kind == 'all' or news.kind == 'found' then product.statedAt = math.max(product.statedAt, news.at) end
  if news.kind == 'found' and news.at > (product.deletedAt or 0) then product.deletedAt = nil end
  if news.kind == 'deleted' then product.deletedAt = product.deletedAt or news.at end
  if news.isListed ~= nil and news.at >= (product.statusAt or 0) + (news.isListed and 1 or 0) then
    product.statusAt, product.isListed = news.at, news.isListed
  end

  if news.skus then
    local sold = {}
    for _, pair in ipairs(news.skus) do
      addOwner(pair[1], news.productId, pair[2], 0)
      sold[pair[1]] = true
    end
    for sku in pairs(isSale and sold or product.skus) do listSku(sku, isSale and 0 or news.at) end
  else
    for id in pairs(isSale and named or product.variants) do
      local at = goneAt(product, id)
      if at then listings[#listings + 1] = { 'delist', id, at } end
    end
  end
  save(news.productId, product)
end
return listings
