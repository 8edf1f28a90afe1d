-- Writes the next entry of a reserved seller. Its last entry opens it to reads and events.
-- KEYS: the seller's meta; its all-time board
-- ARGV: base; the export's id; JSON, as in ../entry.ts
-- Result: 1; or 0 if the steps before this one are not all there
--@include ../../../runtime/backup/lua/write-pieces
--@include ../../lua/seller
--@include ../../lua/views

local meta, board, base, exportId, entry = KEYS[1], KEYS[2], ARGV[1], ARGV[2], cjson.decode(ARGV[3])

local from, restored = unpack(redis.call('HMGET', meta, 'restoredFrom', 'restored'))
if from ~= exportId then return 0 end
if not restored or entry.step <= tonumber(restored) then return 1 end
if entry.step > restored + 1 then return 0 end

for _, piece in ipairs(entry.pieces or {}) do
  writePiece(piece.name == 'units' and board or base .. ':' .. piece.name, piece)
end
redis.call('HSET', meta, 'restored', entry.step)
if not entry.meta then return 1 end

-- A setting that was made meanwhile is the later one.
for field, value in pairs(entry.meta) do redis.call('HSETNX', meta, field, value) end
redis.call('HDEL', meta, 'restored', 'filling', 'hold', 'holdUntil')
allChanged(base)
return 1
