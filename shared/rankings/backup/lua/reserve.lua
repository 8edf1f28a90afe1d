-- Sets a seller aside for a restore. Its hold does not lapse: an event applied to half a seller would be written over.
-- :meta has the export's id in `restoredFrom` from here on, and until the end the last step written in `restored`.
-- KEYS: the seller's meta; its all-time board
-- ARGV: base; the export's id; 'reserve', or 'ask' to change nothing
-- Result: 0 if the seller is stored from elsewhere, else 1
--@include ../../lua/seller

local meta, board, base, exportId, action = KEYS[1], KEYS[2], ARGV[1], ARGV[2], ARGV[3]

if redis.call('HGET', meta, 'restoredFrom') == exportId then return 1 end
if redis.call('EXISTS', meta, board, base .. ':listing', base .. ':catalogue') > 0 then return 0 end
if action == 'reserve' then
  redis.call('HSET', meta, 'restoredFrom', exportId, 'restored', 0, 'filling', 1, 'hold', exportId, 'holdUntil', whole(MAX_TOTAL))
end
return 1
