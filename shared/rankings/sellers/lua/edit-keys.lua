-- For the holder of a seller's lock: sets or removes parts of its keys. The steps are numbered, so that one which is
-- sent twice is done once, and one which a failover has lost is noticed.
-- KEYS: the seller's meta
-- ARGV: base; the lock's token; the step, from 1; JSON, Redis commands as lists of words
-- Result: 1, or 0 if the lock or an earlier step has been lost
--@include ../../lua/cached

local meta, step = KEYS[1], tonumber(ARGV[3])

local token, done = unpack(redis.call('HMGET', meta, 'hold', 'holdStep'))
done = tonumber(done) or 0
if token ~= ARGV[2] or step > done + 1 then return 0 end
if step <= done then return 1 end
for _, words in ipairs(cjson.decode(ARGV[4])) do redis.call(unpack(words)) end
redis.call('HSET', meta, 'holdStep', step)
allChanged(ARGV[1])
return 1
