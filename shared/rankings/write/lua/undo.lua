-- Writes that can be taken back. Redis does not roll back a script that fails, and looking at every key first
-- would double the number of calls, so each write is noted and `undo` reverses them.

local call, notes, noted = redis.call, {}, 0

-- `reverse(key, name, value)` takes the write back.
local function note(reverse, key, name, value)
  notes[noted + 1], notes[noted + 2], notes[noted + 3], notes[noted + 4] = reverse, key, name, value
  noted = noted + 4
end

local function restoreField(key, field, before)
  if before then call('HSET', key, field, before) else call('HDEL', key, field) end
end

-- A product new to a board that keeps zeros stays there at 0, which no ranking lists.
local function subtractScore(key, product, added)
  return call('ZINCRBY', key, -added, product) + 0
end

local function subtractOrRemove(key, product, added)
  if subtractScore(key, product, added) == 0 then call('ZREM', key, product) end
end

local function addScore(key, product, added, keepsZeros)
  local score = call('ZINCRBY', key, added, product) + 0
  note(keepsZeros and subtractScore or subtractOrRemove, key, product, added)
  if score == 0 and not keepsZeros then
    call('ZREM', key, product)
  elseif score > MAX_TOTAL or score < -MAX_TOTAL then
    error({ err = "a product's total would pass 7e15, beyond which it cannot be kept exactly" })
  end
end

local function subtractField(key, field, added)
  call('HINCRBY', key, field, whole(-added))
end

local function addToField(key, field, added)
  call('HINCRBY', key, field, whole(added))
  note(subtractField, key, field, added)
end

local function keep()
  noted = 0
end

local function undo()
  for i = noted - 3, 1, -4 do notes[i](unpack(notes, i + 1, i + 3)) end
  noted = 0
end
