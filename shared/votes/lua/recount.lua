-- One step of counting an article's ballots again, after an earlier post has changed its close or its poster.
-- Settling a ballot twice changes nothing, so steps and votes may interleave freely.
--
-- KEYS: the id counter
-- ARGV: the article's id
-- Result: 1 when the recount is complete, else 0
--@include article
--@include ballots

local BALLOTS_PER_STEP = 200

local article = loadArticle(ARGV[1])
local cursor = call('HGET', article.posted, 'cursor')
if not cursor then return 1 end

local ballots
cursor, ballots = unpack(call('HSCAN', article.ballots, cursor, 'COUNT', BALLOTS_PER_STEP))
for i = 1, #ballots, 2 do settle(article, ballots[i], parseBallot(ballots[i + 1])) end
if article.unsaved then saveCounts(article) end

if cursor == '0' then
  call('HDEL', article.posted, 'cursor')
  return 1
end
call('HSET', article.posted, 'cursor', cursor)
return 0
