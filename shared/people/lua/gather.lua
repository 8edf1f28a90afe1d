#!lua flags=no-writes
-- One step of reading several lists from end to end.
--
-- KEYS: people:all
-- ARGV: the lists' kind; JSON ids of the lists; the last member already read of the first, or ''; the most to read
-- Result: how many of the lists were finished; the members, as JSON, or nil for none
--@include keys

local kind, from, most = ARGV[1], ARGV[3] == '' and '-' or '(' .. ARGV[3], tonumber(ARGV[4])
local members, count, finished = {}, 0, 0

for _, id in ipairs(cjson.decode(ARGV[2])) do
  for _, member in ipairs(redis.call('ZRANGEBYLEX', keyOf(kind, id), from, '+', 'LIMIT', 0, most - count)) do
    count = count + 1
    members[count] = member
  end
  if count == most then break end
  finished, from = finished + 1, '-'
end
return { finished, count > 0 and cjson.encode(members) }
