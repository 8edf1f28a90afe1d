-- One step of rescaling `viewed:`: trim it, build a halved copy, then swap the copy in. Views go to both while
-- the copy grows, and readers never see two scales. The place is kept in Redis, so any worker may take the
-- next step.
-- KEYS: recent:
-- ARGV: base; the current period; the number of items to keep
-- Result: 'more' after a step, 'finished' after the last one, 'idle' if the period has been rescaled
--@include keys

local period, keep = tonumber(ARGV[2]), tonumber(ARGV[3])
local TRIM_STEP, COPY_STEP = 1000, 250

local last, cursor = unpack(redis.call('HMGET', upkeep, 'period', 'cursor'))
if not cursor then
  if last and tonumber(last) >= period then return 'idle' end
  local surplus = redis.call('ZCARD', popular) - keep
  if surplus > 0 then redis.call('ZREMRANGEBYRANK', popular, -math.min(surplus, TRIM_STEP), -1) end
  if surplus <= TRIM_STEP then
    redis.call('UNLINK', halved)
    redis.call('HSET', upkeep, 'period', period, 'cursor', '0')
  end
  return 'more'
end

-- The walk is by rank, which every Redis process agrees on. A view moves only its own item forward, and copies it.
local from, size = tonumber(cursor), redis.call('ZCARD', popular)
local entries = redis.call('ZRANGE', popular, from, from + COPY_STEP - 1, 'WITHSCORES')
for i = 1, #entries, 2 do
  -- NX: a view, or an earlier step, may have brought the item over already.
  redis.call('ZADD', halved, 'NX', tonumber(entries[i + 1]) / 2, entries[i])
end
-- It goes round until the copy is whole, so the stored place may be any number.
if redis.call('ZCARD', halved) < size then
  redis.call('HSET', upkeep, 'cursor', from + COPY_STEP < size and from + COPY_STEP or 0)
  return 'more'
end

-- RENAME would free the old set on the spot; UNLINK does it in the background.
redis.call('UNLINK', popular)
if redis.call('EXISTS', halved) == 1 then redis.call('RENAME', halved, popular) end
redis.call('HDEL', upkeep, 'cursor')
return 'finished'
