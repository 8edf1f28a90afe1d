-- Tells whether retention has dropped the boards of any of some days.
-- KEYS: the seller's meta
-- ARGV: base; then each day twice: as in key names, and as in records
-- Result: 1 or 0
local base = ARGV[1]

for i = 2, #ARGV, 2 do
  local day, token = ARGV[i], ARGV[i + 1]
  -- An edit that moves an order to a dropped day gives it boards again, which hold that order alone.
  if redis.call('SISMEMBER', base .. ':sealed', token) == 1
    and (not redis.call('ZSCORE', base .. ':days', day) or redis.call('SISMEMBER', base .. ':dropped', day) == 1) then
    return 1
  end
end
return 0
