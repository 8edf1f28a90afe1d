-- Adds a piece, as ../pieces.ts reads it, to a key.

local ADDS = { hash = 'HSET', set = 'SADD', zset = 'ZADD' }
local VALUES_PER_CALL = 1000

local function writePiece(key, piece)
  local values = piece.values
  if piece.type == 'zset' then
    for i = 1, #values, 2 do values[i], values[i + 1] = values[i + 1], values[i] end
  end
  for from = 1, #values, VALUES_PER_CALL do
    redis.call(ADDS[piece.type], key, unpack(values, from, math.min(#values, from + VALUES_PER_CALL - 1)))
  end
end
