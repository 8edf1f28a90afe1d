#!lua flags=allow-oom
-- Reads a question's answer, and asks `rollup` for one if it is missing or behind.
-- KEYS: the market's switch
-- ARGV: base; the question; when the read began, or '' for now; the oldest answer that will do: a 'current' one has
--       all that came before the read, a 'recent' one was published since, or 'any'; 1 to ask `rollup` if there is none
-- Result: `Reply` in ../ask.ts
--@include market

local MAX_QUESTIONS = 2000
-- A lone reader waits for a new answer. After this many reads in quick succession, they are served the last one while
-- the next is worked out.
local BUSY_READS = 3

local base, question, takes, now = ARGV[1], ARGV[2], ARGV[4], clockUs()
local since, id = tonumber(ARGV[3]) or now, redis.sha1hex(question)
local rollup = redis.call('GET', base .. 'alive') or redis.call('EXISTS', KEYS[1]) == 1 and 'absent' or 'off'
local answering = rollup == 'ready' or rollup == 'loading'

local function ask(version)
  local key = base .. 'questions'
  if rollup == 'off' or redis.call('LLEN', key) >= MAX_QUESTIONS then return end
  if redis.call('RPUSH', key, digits(since) .. ' ' .. version .. ' ' .. question) == 1 then redis.call('PEXPIRE', key, 10000) end
end

local stored = redis.call('HGET', base .. 'published', id)
if stored then
  local asOf, publishedAt, version, start = stored:match('^(%d+) (%d+) (%S+) ()')
  local lag, latest = lagOf(base, now)
  if tonumber(asOf) >= since and tonumber(asOf) <= now then return { 'answered', 0, stored:sub(start) } end
  if takes ~= 'current' then
    lag = math.min(version == latest and lag or math.huge, lagSince(asOf, now))
    if lag == 0 or takes == 'any' or not answering or tonumber(publishedAt) >= since then
      return { 'answered', lag, stored:sub(start) }
    end
    local reads = redis.call('INCRBY', base .. 'reads:' .. id, since == now and 1 or 0)
    redis.call('PEXPIRE', base .. 'reads:' .. id, 1000)
    if reads > BUSY_READS and since == now then
      if redis.call('SET', base .. 'asking:' .. id, 1, 'NX', 'PX', 100) then ask(version) end
      return { 'answered', lag, stored:sub(start) }
    end
  end
end
if ARGV[5] == '1' then ask('-') end
return { 'waiting', digits(since), rollup }
