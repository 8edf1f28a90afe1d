#!lua flags=allow-oom
-- Takes, renews or ends a seller's lock.
-- KEYS: the seller's meta
-- ARGV: base; 'take', 'renew' or 'end'; the holder's token; milliseconds until it lapses
-- Result: 1, or 0 if another has the lock or this one has lost it; 'restoring' if a restore has it
--@include ../../lua/lock

local meta, base, action, token, lapseMs = KEYS[1], unpack(ARGV)

if action == 'take' and redis.call('HEXISTS', meta, 'restored') == 1 then return 'restoring' end
if redis.call('HGET', meta, 'hold') ~= token and (action ~= 'take' or isLocked(meta)) then return 0 end
if action == 'end' then unlock(meta) else lock(meta, base, token, lapseMs) end
return 1
