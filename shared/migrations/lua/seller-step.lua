#!lua flags=allow-oom
-- One step of migrating a seller. `migrating` in :meta names the last step done, so a run notices if a failover has
-- lost one, or if another process has taken the seller over. The last step puts `migrated` in its place.
-- KEYS: the seller's meta
-- ARGV: the step before, or '' for the first; this step, or '' for the last; JSON, the commands
-- Result: 1, or 0 if nothing was done

local meta, before, step = KEYS[1], ARGV[1], ARGV[2]

local migrated, migrating = unpack(redis.call('HMGET', meta, 'migrated', 'migrating'))
if migrated or (before ~= '' and migrating ~= before) then return 0 end
for _, command in ipairs(cjson.decode(ARGV[3])) do redis.call(unpack(command)) end
if step == '' then
  redis.call('HDEL', meta, 'migrating')
  redis.call('HSET', meta, 'migrated', '1')
else
  redis.call('HSET', meta, 'migrating', step)
end
return 1
