-- Stores a connection, and stops whoever is reading the shop under the old settings.
-- KEYS: the seller's meta
-- ARGV: base; JSON { kind: the platform and its ids, or which database; url, if the shop is read; settings;
--       secrets, if known; connectedAt; now; isShop }
-- Result: 0 if a shop's seller has no time zone, else 1
--@include ../../runtime/redis/lua/wrong-type

local meta, shop, given = KEYS[1], ARGV[1] .. ':shop', cjson.decode(ARGV[2])

if given.isShop and redis.call('HEXISTS', meta, 'zone') + redis.call('HEXISTS', meta, 'wanted') == 0 then return 0 end

-- What is known of the same shop stays, so that changing a secret loses nothing. A shop's `source` is "<kind> <url>",
-- with "null" for no url. It is still the same shop when it gains a url, or is given none, and then keeps its old one.
local old, source = redis.call('HGET', shop, 'source') or '', given.kind
if given.isShop then
  local isSameKind = old:sub(1, #given.kind + 1) == given.kind .. ' '
  source = (isSameKind and not given.url) and old or given.kind .. ' ' .. (given.url or 'null')
end
if old ~= source and old ~= given.kind .. ' null' then
  redis.call('UNLINK', shop, shop .. ':products', shop .. ':wanted', shop .. ':sent')
end
redis.call('HDEL', shop, 'reader', 'progress', 'failures', 'notBefore', 'eraseAskedAt', 'refused', 'wrongKey', 'notice')
redis.call('HSETNX', shop, 'connectedAt', given.connectedAt)
redis.call('HSET', shop, 'source', source, 'settings', given.settings, 'dueAt', given.now)
if given.secrets then redis.call('HSET', shop, 'secrets', given.secrets) end
return 1
