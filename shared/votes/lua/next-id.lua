-- Advances the id counter to the next number that no article has. Repeating it only skips a number.
--
-- KEYS: the id counter
-- Result: the number, or 0 if this step met only ids in use
local IDS_PER_STEP = 500

for _ = 1, IDS_PER_STEP do
  local id = redis.call('INCR', KEYS[1])
  if redis.call('EXISTS', KEYS[1] .. string.format('%d', id)) == 0 then return id end
end
return 0
