-- One step of counting an article's ballots again, after an earlier post has changed its close or its poster.
-- Settling a ballot twice changes nothing, so steps and votes may interleave freely.
--
-- A hash can only be walked by a cursor, which skips fields in any Redis process but the one that gave it. So
-- the cursor never decides the end: the walk goes round until `recounted:<id>` holds every voter.
--
-- KEYS: the id counter
-- ARGV: the article's id
-- Result: 1 when the recount is complete, else 0
--@include article
--@include ballots

local BALLOTS_PER_STEP = 200

local article = loadArticle(ARGV[1])
if not article.cursor then return 1 end

local cursor, ballots = unpack(call('HSCAN', article.ballots, article.cursor, 'COUNT', BALLOTS_PER_STEP))
for i = 1, #ballots, 2 do settle(article, ballots[i], parseBallot(ballots[i + 1])) end
if article.unsaved then saveCounts(article) end

if call('SCARD', article.recounted) < call('HLEN', article.ballots) then
  call('HSET', article.posted, 'cursor', cursor)
  return 0
end
call('HDEL', article.posted, 'cursor')
call('UNLINK', article.recounted)
return 1
