-- A seller's connection to its shop. The keys are in the seller's slot, and a purge deletes them:
--   :shop            hash  see `Fields` in ../stored.ts
--   :shop:products   hash  product -> what is known of its variants; see note-products.lua
--   :shop:wanted     zset  "order <id>", "product <id>" or "reread" -> millisecond from which to read it from the shop
--   :shop:sent       zset  order or product, also with a digest of its content -> the revision last queued; see ../turn.ts
--@include ../../runtime/redis/lua/wrong-type

local meta, base = KEYS[1], ARGV[1]
local shop = base .. ':shop'

local function isConnected()
  return redis.call('HEXISTS', shop, 'settings') == 1
end
