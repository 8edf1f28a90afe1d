-- Stores a connection, and stops whoever is reading the shop under the old settings.
-- KEYS: the seller's meta
-- ARGV: base; JSON { source: which shop, under which ids; before: the same shop when it was not read yet; settings;
--       secrets, if known; connectedAt; now; needsZone }
-- Result: 0 if the seller needs a zone and has none, else 1
--@include shop

local given = cjson.decode(ARGV[2])

if given.needsZone and redis.call('HEXISTS', meta, 'zone') + redis.call('HEXISTS', meta, 'wanted') == 0 then return 0 end
-- What is known of the same shop stays, so that changing a secret loses nothing.
local source = redis.call('HGET', shop, 'source')
-- A shop that is read no more is the same shop, and keeps its address here.
local anyUrl = given.source == given.before and given.before:sub(1, -#'null' - 1)
if anyUrl and source and source:sub(1, #anyUrl) == anyUrl then given.source = source end
if source ~= given.source and source ~= given.before then
  redis.call('UNLINK', shop, shop .. ':products', shop .. ':wanted', shop .. ':sent')
end
redis.call('HDEL', shop, 'reader', 'progress', 'failures', 'notBefore', 'eraseAskedAt', 'refused', 'wrongKey', 'notice')
redis.call('HSETNX', shop, 'connectedAt', given.connectedAt)
redis.call('HSET', shop, 'source', given.source, 'settings', given.settings, 'dueAt', given.now)
if given.secrets then redis.call('HSET', shop, 'secrets', given.secrets) end
return 1
