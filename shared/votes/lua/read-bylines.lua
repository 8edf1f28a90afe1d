#!lua flags=no-writes
-- Reads on in some posters' lists, newest first, for as many posters as a few milliseconds allow.
--
-- KEYS: the id counter
-- ARGV: how many entries to read of each; JSON [{ poster, before }], where `before` is the last entry already read
-- Result: JSON [{ size, entries }] for the first posters
--@include bylines

local ENTRIES_PER_STEP = 2000

local lists, read = {}, 0
for i, wanted in ipairs(cjson.decode(ARGV[2])) do
  local key, from = bylines .. wanted.poster, wanted.before and '(' .. wanted.before or '+'
  local size = redis.call('ZCARD', key)
  local entries = size > 0 and redis.call('ZREVRANGEBYLEX', key, from, '-', 'LIMIT', '0', ARGV[1]) or {}
  -- cjson would write an empty array as an object.
  lists[i] = { size = size, entries = entries[1] and entries }
  read = read + #entries
  if read >= ENTRIES_PER_STEP then break end
end
return cjson.encode(lists)
