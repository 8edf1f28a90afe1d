-- The keys through which readers and `rollup` meet. They share a slot, and each name is `base` and one of those below.
-- All of it is derived, and is made again if it is lost. Times are in microseconds, by Redis's clock.
--   on            string  the market's switch: when a rollup first started
--   alive         string  'loading', 'ready' or a fault; expires unless `rollup` keeps it
--   marked        set     the dirty set: sellers that have changed since `rollup` last took them
--   questions     list    "<time asked> <version that the reader has, or -> <question>", until `rollup` takes them
--   published     hash    a question's SHA-1 -> "<as of> <time published> <version> <answer>"
--   publishedAt   zset    the same SHA-1 -> time published
--   state         hash    version: names what rollup's file holds; asOf: all that was completed before then is in it;
--                         busy: `rollup` has taken dirty sellers and not yet stored them; bytes: of `published`; cleared: no
--                         answer from before then may be published; turn, process: see take-dirty.lua; report

-- Answers expire when no `rollup` runs, since nobody would then take a purged seller out of them.
local ANSWERS_MS = 30000
-- A failover can lose dirty sellers, so an empty set proves nothing once `rollup` has been silent for this long.
local SILENCE_US = 3e6

local function clockUs()
  local seconds, microseconds = unpack(redis.call('TIME'))
  return seconds * 1e6 + microseconds
end

-- Lua would write a large number with 14 digits.
local function digits(number)
  return string.format('%d', number)
end

local function lagSince(asOf, now)
  return math.max(math.ceil((now - asOf) / 1000), 1)
end

-- The lag in milliseconds of the file's latest version, and that version. The lag is 0 only if no seller is dirty, and
-- `rollup` has stored all that it took.
local function lagOf(base, now)
  local asOf, busy, version = unpack(redis.call('HMGET', base .. 'state', 'asOf', 'busy', 'version'))
  if asOf and not busy and now - asOf < SILENCE_US and redis.call('EXISTS', base .. 'marked') == 0 then return 0, version end
  return lagSince(asOf or redis.call('GET', base .. 'on'), now), version
end

local function keepAnswers(base)
  redis.call('PEXPIRE', base .. 'published', ANSWERS_MS)
  redis.call('PEXPIRE', base .. 'publishedAt', ANSWERS_MS)
end
