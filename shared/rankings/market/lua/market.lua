-- The market's keys, which share a slot. Each name is `base` and one of those below. All of it is derived, and `rollup`
-- makes it again if it is lost.
--   on                                string  the millisecond at which a rollup first started
--   marked                            set     sellers that have changed since `rollup` last took the marks
--   asked:operator, asked:strangers   zset    question -> millisecond at which it was last asked
--   answers                           hash    question -> JSON; expires unless `rollup` keeps it
--   state                             hash    asOf: what was completed before this millisecond is in the answers;
--                                             busy: `rollup` holds marks that the answers lack; news: the questions
--                                             have changed; turn, process: see ../rollup/lua/take-marks.lua;
--                                             report: see ../ask.ts
--@include ../../lua/hold

local ASKERS = { 'operator', 'strangers' }
-- With no `rollup` to take a purged seller out of them, answers last no longer than this.
local ANSWERS_MS = 30000
-- A failover can lose marks, which only a live `rollup` makes good.
local SILENCE_MS = 3000

local function forget(base, question)
  for _, asker in ipairs(ASKERS) do redis.call('ZREM', base .. 'asked:' .. asker, question) end
  redis.call('HDEL', base .. 'answers', question)
end

-- 0 only if every mark that was ever set has been taken, and what it stood for has been published.
local function lagOf(base, now)
  local asOf, busy = unpack(redis.call('HMGET', base .. 'state', 'asOf', 'busy'))
  local lag = now - (asOf or redis.call('GET', base .. 'on'))
  if asOf and not busy and lag < SILENCE_MS and redis.call('EXISTS', base .. 'marked') == 0 then return 0 end
  return math.max(lag, 1)
end
