#!lua flags=allow-oom
-- Reads a question's answer, and keeps the question in use. A new one takes the place of its asker's least recent.
-- KEYS: the market's switch
-- ARGV: base; operator or strangers; the question
-- Result: `Reply` in ../ask.ts
--@include market

local MAX_QUESTIONS = { operator = 500, strangers = 100 }
-- How often a question is noted as asked, and so how long its reader may still be waiting for it.
local NOTE_MS = 1000

local base, asker, question = ARGV[1], ARGV[2], ARGV[3]
local asked, answers, now = base .. 'asked:' .. asker, base .. 'answers', clockMs()

if redis.call('EXISTS', KEYS[1]) == 0 then return { 'off' } end
local askedAt = redis.call('ZSCORE', asked, question)
if not askedAt and redis.call('ZCARD', asked) >= MAX_QUESTIONS[asker] then
  local oldest, at = unpack(redis.call('ZRANGE', asked, 0, 0, 'WITHSCORES'))
  if now - at < 2 * NOTE_MS and redis.call('HEXISTS', answers, oldest) == 0 then return { 'full' } end
  forget(base, oldest)
end
if not askedAt or now - askedAt >= NOTE_MS then redis.call('ZADD', asked, now, question) end

local answer = askedAt and redis.call('HGET', answers, question)
if answer then return { 'answered', lagOf(base, now), answer } end
redis.call('HSET', base .. 'state', 'news', 1)
return { 'waiting' }
