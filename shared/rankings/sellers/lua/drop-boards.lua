#!lua flags=allow-oom
-- One step of dropping a seller's old day boards and idle views.
-- KEYS: the seller's meta
-- ARGV: base; now in seconds; the second before which a day's last event must have arrived
-- Result: the number of days dropped; 0 when none is left to drop
--@include ../../lua/seller
--@include ../../lua/views
--@include ../../lua/hold

local meta, base, now, cutoff = KEYS[1], ARGV[1], tonumber(ARGV[2]), ARGV[3]

if isHeld(meta) then return 0 end
local days = redis.call('ZRANGEBYSCORE', base .. ':days', '-inf', '(' .. cutoff, 'LIMIT', 0, 50)
-- A view may hold a dropped day's sales.
if #days > 0 then allChanged(base) end
for _, day in ipairs(days) do
  redis.call('SADD', base .. ':dropped', day)
  for _, figure in ipairs(FIGURES) do redis.call('UNLINK', dayBoard(base, day, figure)) end
  redis.call('ZREM', base .. ':days', day)
  for _, name in ipairs({ 'uncounted', unpack(TOTALS) }) do
    redis.call('HINCRBY', base .. ':totals', 'dropped:' .. name, redis.call('HGET', base .. ':totals', day .. ':' .. name) or 0)
    redis.call('HDEL', base .. ':totals', day .. ':' .. name)
  end
end
productsChanged(base, {}, now)
return #days
