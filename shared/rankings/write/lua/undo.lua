-- Writes that can be taken back. Redis does not roll back a script that fails, and looking at every key first
-- would double the number of calls, so writes are noted and `undo` reverses them.

local call, notes, noted = redis.call, {}, 0

-- `reverse(a, b, c)` takes a write back.
local function note(reverse, a, b, c)
  notes[noted + 1], notes[noted + 2], notes[noted + 3], notes[noted + 4] = reverse, a, b, c
  noted = noted + 4
end

local function restoreField(key, field, before)
  if before then call('HSET', key, field, before) else call('HDEL', key, field) end
end

local function subtractFromField(key, field, added)
  call('HINCRBY', key, field, whole(-added))
end

local function addToField(key, field, added)
  if added == 0 then return end
  call('HINCRBY', key, field, whole(added))
  note(subtractFromField, key, field, added)
end

local function keep()
  noted = 0
end

local function undo()
  for i = noted - 3, 1, -4 do notes[i](unpack(notes, i + 1, i + 3)) end
  noted = 0
end
