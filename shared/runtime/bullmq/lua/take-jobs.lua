-- Moves many waiting jobs to active at once, leaving each as BullMQ's own moveToActive would, so that its
-- stall check covers them. It stops at the first job that needs more of BullMQ than that.
--
-- KEYS: the queue's wait list, active list, meta and events
-- ARGV: the start of its job keys; the most jobs; the most bytes of data in one; lock token; lock milliseconds;
--       now in milliseconds; the worker's name
-- Result: {id, name, data, timestamp} for each job, oldest first
local wait, active, meta, events = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local prefix, most, mostBytes, token, lockMs, now, worker = unpack(ARGV)

local paused, concurrency, rateLimit = unpack(redis.call('HMGET', meta, 'paused', 'concurrency', 'max'))
if paused or concurrency or rateLimit then return {} end

local waiting, ids, result = redis.call('LRANGE', wait, -most, -1), {}, {}
for i = #waiting, 1, -1 do
  local id = waiting[i]
  local fields = redis.pcall('HMGET', prefix .. id, 'name', 'data', 'timestamp', 'ats', 'parentKey', 'deid', 'rjk', 'defa', 'progress', 'opts')
  local name, data, timestamp, started, parent, deduplicated, repeatable, deferredFailure, progress, options = unpack(fields)
  if not (name and data and timestamp) or #data > tonumber(mostBytes) then break end
  if started or parent or deduplicated or repeatable or deferredFailure or progress then break end
  if options and string.find(options, '"delay":%s*[1-9]') then break end
  ids[#ids + 1], result[#ids + 1] = id, { id, name, data, timestamp }
end
if #ids == 0 then return {} end

redis.call('LPUSH', active, unpack(ids))
redis.call('LTRIM', wait, 0, -#ids - 1)
for _, id in ipairs(ids) do
  redis.call('SET', prefix .. id .. ':lock', token, 'PX', lockMs)
  redis.call('HSET', prefix .. id, 'processedOn', now, 'pb', worker, 'ats', '1')
  redis.call('XADD', events, '*', 'event', 'active', 'jobId', id, 'prev', 'waiting')
end
return result
