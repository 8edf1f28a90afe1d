-- Takes room for a cached ranking from the whole store's budget. Each minute has a budget of its own, and what is cached
-- in it expires half a minute after its end. So at most two budgets are in use, and nothing has to be given back.
-- KEYS: the count of this minute's grants
-- ARGV: bytes
-- Result: the millisecond until which the ranking may stay, or 0
local MOST_BYTES = 200e6

local info = redis.call('INFO', 'memory')
local used, most = tonumber(info:match('used_memory:(%d+)')), tonumber(info:match('\nmaxmemory:(%d+)') or 0)
local granted = (redis.call('GET', KEYS[1]) or 0) + ARGV[1]
if granted > MOST_BYTES or (most > 0 and (granted > most / 20 or used + ARGV[1] > 0.75 * most)) then return 0 end

local minuteEnd = (math.floor(redis.call('TIME')[1] / 60) + 1) * 60000
redis.call('SET', KEYS[1], string.format('%d', granted), 'PXAT', string.format('%d', minuteEnd))
return minuteEnd + 30000
