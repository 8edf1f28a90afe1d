#!lua flags=allow-oom
-- Sets or removes parts of a held seller's keys. All that is derived from them starts afresh.
-- KEYS: the seller's meta
-- ARGV: base; the hold's token; JSON, Redis commands as lists of words
--@include ../../lua/hold
--@include ../../lua/views

requireHold(KEYS[1], ARGV[2])
for _, words in ipairs(cjson.decode(ARGV[3])) do redis.call(unpack(words)) end
allChanged(ARGV[1])
