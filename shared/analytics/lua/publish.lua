#!lua flags=allow-oom
-- Stores a question's answer. The oldest make room for it, once their readers have had time to fetch them.
-- KEYS: the market's switch
-- ARGV: base; the question; as of when; the version; the answer
-- Result: nil; or the time of a later purge, whose seller the answer may name, and then nothing is stored
--@include ../../rankings/market/lua/market

local MOST_BYTES, FETCH_US, OLD_US = 16e6, 3e5, 120e6

local base, id, asOf, now = ARGV[1], redis.sha1hex(ARGV[2]), ARGV[3], clockUs()
local state, published, times = base .. 'state', base .. 'published', base .. 'publishedAt'

local cleared, bytes = unpack(redis.call('HMGET', state, 'cleared', 'bytes'))
if cleared and tonumber(asOf) < tonumber(cleared) then return cleared end
local function sizeOf(field) return redis.call('HEXISTS', published, field) * 200 + redis.call('HSTRLEN', published, field) end
bytes = (redis.call('EXISTS', published) == 1 and bytes or 0) - sizeOf(id)
redis.call('HSET', published, id, table.concat({ asOf, digits(now), ARGV[4], ARGV[5] }, ' '))
redis.call('ZADD', times, digits(now), id)
bytes = bytes + sizeOf(id)

local maxmemory = tonumber(redis.call('INFO', 'memory'):match('\nmaxmemory:(%d+)') or 0)
local most = maxmemory > 0 and math.min(MOST_BYTES, maxmemory / 20) or MOST_BYTES
while true do
  local oldest, at = unpack(redis.call('ZRANGE', times, 0, 0, 'WITHSCORES'))
  if now - at < (bytes > most and FETCH_US or OLD_US) then break end
  bytes = bytes - sizeOf(oldest)
  redis.call('HDEL', published, oldest)
  redis.call('ZREM', times, oldest)
end
redis.call('HSET', state, 'bytes', bytes)
keepAnswers(base)
