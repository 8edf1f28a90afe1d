-- Stores a connection, and stops whoever is reading the shop under the old settings.
-- KEYS: the seller's meta
-- ARGV: base; JSON { source: which shop, under which ids; settings; secrets, if known; connectedAt }
-- Result: 0 if the seller has no zone, else 1
--@include shop

local given = cjson.decode(ARGV[2])

if redis.call('HEXISTS', meta, 'zone') + redis.call('HEXISTS', meta, 'wanted') == 0 then return 0 end
-- What is known of the same shop stays, so that changing a secret loses nothing.
if redis.call('HGET', shop, 'source') ~= given.source then
  redis.call('UNLINK', shop, shop .. ':products', shop .. ':wanted')
end
redis.call('HDEL', shop, 'reader', 'progress', 'failures', 'notBefore', 'eraseAskedAt')
redis.call('HSETNX', shop, 'connectedAt', given.connectedAt)
redis.call('HSET', shop, 'source', given.source, 'settings', given.settings)
if given.secrets then redis.call('HSET', shop, 'secrets', given.secrets) end
return 1
