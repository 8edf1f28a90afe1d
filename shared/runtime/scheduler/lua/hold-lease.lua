#!lua flags=allow-oom
-- Takes a lease that is free, or renews the caller's own. With 0 ms it frees it instead.
-- KEYS: the lease. ARGV: the caller's token, milliseconds. Returns 0 if another holds it, else 1.
local lease, token, milliseconds = KEYS[1], ARGV[1], ARGV[2]

local holder = redis.call('GET', lease)
if holder and holder ~= token then return 0 end
if milliseconds == '0' then redis.call('DEL', lease) else redis.call('SET', lease, token, 'PX', milliseconds) end
return 1
