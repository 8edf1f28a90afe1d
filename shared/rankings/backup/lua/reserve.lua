-- Locks a seller for a restore, taking any other lock over. This one does not lapse: until the restore ends, the
-- seller's orders and figures do not fit together. :meta has the export's id in `restoredFrom` from here on, and
-- `restored` until the end.
-- KEYS: the seller's meta; its all-time leaderboard
-- ARGV: base; the export's id; 1 to merge; the lock's token, or '' to change nothing
-- Result: 'free'; 'done' if this export has been restored; 'taken' if the seller is stored from elsewhere
--@include ../../lua/lock

local meta, leaderboard, base, exportId, merge, token = KEYS[1], KEYS[2], ARGV[1], ARGV[2], ARGV[3] == '1', ARGV[4]
local CENTURY_MS = 3e12

local from, unfinished = unpack(redis.call('HMGET', meta, 'restoredFrom', 'restored'))
if from == exportId then
  if not unfinished and not merge then return 'done' end
elseif unfinished or (not merge and redis.call('EXISTS', meta, leaderboard, base .. ':listing', base .. ':catalogue') > 0) then
  return 'taken'
end
if token ~= '' then
  lock(meta, base, token, CENTURY_MS)
  redis.call('HSET', meta, 'restoredFrom', exportId, 'restored', unfinished or 'reserved')
  redis.call('HSETNX', meta, 'filling', 'restore')
end
return 'free'
