#!lua flags=allow-oom
-- Takes, renews or ends a hold on a seller.
-- KEYS: the seller's meta
-- ARGV: 'take', 'renew' or 'end'; the holder's token; milliseconds until it lapses
-- Result: 1, or 0 if another has the hold or this one has lost it; 'restoring' if a restore has it, which never lapses
--@include ../../lua/hold

local meta, action, token, lapseMs = KEYS[1], ARGV[1], ARGV[2], ARGV[3]

if action == 'take' and redis.call('HEXISTS', meta, 'restored') == 1 then return 'restoring' end
if redis.call('HGET', meta, 'hold') ~= token and (action ~= 'take' or isHeld(meta)) then return 0 end
if action == 'end' then
  redis.call('HDEL', meta, 'hold', 'holdUntil')
else
  redis.call('HSET', meta, 'hold', token, 'holdUntil', string.format('%d', clockMs() + lapseMs))
end
return 1
