-- Writes that can be taken back. Redis does not roll back a script that fails, and looking at every key first
-- would double the number of calls, so each write is noted and `undo` reverses them.

-- A total and one more step stay below 2^53, so that even a sum that is refused can be undone exactly.
local MAX_TOTAL, MAX_STEP = 7e15, 2e15
local call, notes, noted = redis.call, {}, 0

-- kind: 'field', with the hash field's value before or false; or a kind of score, with what was added.
local function note(kind, key, name, value)
  notes[noted + 1], notes[noted + 2], notes[noted + 3], notes[noted + 4] = kind, key, name, value
  noted = noted + 4
end

-- kind: 'sparse' removes a score of 0; 'dense' keeps it; 'present' changes only a product that is there.
-- Returns the new score, or false if there is none.
local function addScore(kind, key, product, delta)
  local score
  if kind == 'present' then
    score = call('ZADD', key, 'XX', 'INCR', delta, product)
    if not score then return false end
  else
    score = call('ZINCRBY', key, delta, product)
  end
  score = score + 0
  note(kind, key, product, delta)
  if score == 0 and kind == 'sparse' then
    call('ZREM', key, product)
  elseif score > MAX_TOTAL or score < -MAX_TOTAL then
    error({ err = "a product's total would pass 7e15, beyond which it cannot be kept exactly" })
  end
  return score
end

local function keep()
  noted = 0
end

-- A product new to a dense board stays there at 0, which no ranking lists.
local function undo()
  for i = noted - 3, 1, -4 do
    local kind, key, name, value = unpack(notes, i, i + 3)
    if kind ~= 'field' then
      if call('ZINCRBY', key, -value, name) + 0 == 0 and kind == 'sparse' then call('ZREM', key, name) end
    elseif value then
      call('HSET', key, name, value)
    else
      call('HDEL', key, name)
    end
  end
  noted = 0
end
