-- One step of writing a cached ranking; see ../../rankings/lua/cached.lua. While it is written, it holds a token in place
-- of its position in the log, and readers do not use it. Writing is given up if the log no longer reaches back to that
-- position, or if Redis is not the process of the first step: a failover may have lost sales that the rows count.
-- KEYS: the seller's meta
-- ARGV: base; the ranking's id; the millisecond until which to keep it; 'begin', 'add' or 'end'; the token; the position;
--       then row, units and revenue for each row
-- Result: the token, or nil if the ranking cannot be written
--@include ../../rankings/lua/cached
--@include ../../runtime/redis/lua/scan

local meta, base, id, keepUntil, step, token, position = KEYS[1], unpack(ARGV, 1, 6)
local key, units, revenue = cachedKeys(base, id)

if step == 'begin' then
  local logged = redis.call('HGET', meta, 'logged')
  if redis.call('HEXISTS', meta, 'zone') == 0 or entriesAfter(base, logged, redis.call('GET', key)) then return nil end
  token = '#' .. processId() .. token
  keepLog(base, keepUntil)
  redis.call('UNLINK', units, revenue)
  keepCached(base, id, token, keepUntil)
  return token
end

if redis.call('GET', key) ~= token then return nil end
if not token:find('#' .. processId(), 1, true) or not entriesAfter(base, redis.call('HGET', meta, 'logged'), position) then
  redis.call('UNLINK', key, units, revenue)
  return nil
end
for offset, sums in ipairs(#ARGV > 6 and { units, revenue } or {}) do
  local members = {}
  for at = 7, #ARGV, 3 do members[#members + 1], members[#members + 2] = ARGV[at + offset], ARGV[at] end
  redis.call('ZADD', sums, unpack(members))
end
keepLog(base, keepUntil)
keepCached(base, id, step == 'end' and position or token, keepUntil)
return token
