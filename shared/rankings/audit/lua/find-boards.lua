#!lua flags=no-writes
-- KEYS: the seller's meta
-- ARGV: base; days as in key names
-- Result: those of the days that have a board
--@include ../../lua/seller

local found = {}
for i = 2, #ARGV do
  if redis.call('EXISTS', dayBoard(ARGV[1], ARGV[i], FIGURES[1]), dayBoard(ARGV[1], ARGV[i], FIGURES[2])) > 0 then
    found[#found + 1] = ARGV[i]
  end
end
return found
