-- The steps of ../cleanup.ts.
--@include keys

-- Removes up to `step` sessions that are idle or above the `limit`, and as many old logouts. It picks and removes
-- in one go, so a session that is touched meanwhile is never picked.
function operations.clean(params)
  local idle, surplus = call('ZCOUNT', recent, '-inf', params.idleUpTo), call('ZCARD', recent) - params.limit
  local sessions = math.min(params.step, math.max(idle, surplus))
  local forgotten = math.min(params.step, call('ZCOUNT', logouts, '-inf', params.idleUpTo))
  local removedUpTo = tonumber(call('HGET', upkeep, 'removedUpTo')) or 0

  if sessions > 0 then
    local tokens = call('ZRANGE', recent, 0, sessions - 1)
    local latest = tonumber(call('ZSCORE', recent, tokens[sessions]))
    removeSessions(tokens)
    -- No later than now, or one session dated ahead would stop views from being counted.
    call('HSET', upkeep, 'removedUpTo', math.max(removedUpTo, math.min(latest, params.now)))
  end
  if forgotten > 0 then call('ZREMRANGEBYRANK', logouts, 0, forgotten - 1) end
  return { sessions = sessions, logouts = forgotten }
end

local TRIM_STEP, COPY_STEP = 1000, 250

-- Trims `viewed:` to `keep` items, builds a halved copy, then swaps the copy in. Views go to both while the copy
-- grows, and readers never see two scales. The place is kept in Redis, so any worker may take the next step.
-- Gives 'more' after a step, 'finished' after the last one, and 'idle' if the `period` has been rescaled.
function operations.rescale(params)
  local last, cursor = unpack(call('HMGET', upkeep, 'period', 'cursor'))
  if not cursor then
    if last and tonumber(last) >= params.period then return 'idle' end
    local surplus = call('ZCARD', popular) - params.keep
    if surplus > 0 then call('ZREMRANGEBYRANK', popular, -math.min(surplus, TRIM_STEP), -1) end
    if surplus <= TRIM_STEP then
      call('UNLINK', halved)
      call('HSET', upkeep, 'period', params.period, 'cursor', '0')
    end
    return 'more'
  end

  -- The walk is by rank, which every Redis process agrees on. A view moves only its own item forward, and copies it.
  local from, size = tonumber(cursor), call('ZCARD', popular)
  for item, score in pairs(toMap(call('ZRANGE', popular, from, from + COPY_STEP - 1, 'WITHSCORES'))) do
    -- NX: a view, or an earlier step, may have brought the item over already.
    call('ZADD', halved, 'NX', tonumber(score) / 2, item)
  end
  -- It goes round until the copy is whole, so the stored place may be any number.
  if call('ZCARD', halved) < size then
    call('HSET', upkeep, 'cursor', from + COPY_STEP < size and from + COPY_STEP or 0)
    return 'more'
  end

  -- RENAME would free the old set on the spot; UNLINK does it in the background.
  call('UNLINK', popular)
  if call('EXISTS', halved) == 1 then call('RENAME', halved, popular) end
  call('HDEL', upkeep, 'cursor')
  return 'finished'
end

return runOperation()
