#!lua flags=allow-oom
-- One step of looking for a ballot that is not counted as it stands. If there is one, it asks for recount.lua.
--
-- KEYS: the id counter
-- ARGV: the article's id; the cursor
-- Result: the next cursor, or 'recount'
--@include ../../votes/lua/article
--@include ../../votes/lua/ballots
--@include ../../runtime/redis/lua/scan

local article = loadArticle(ARGV[1])
if not article.at then return '0' end
if article.cursor then return 'recount' end

local cursor, ballots = scan('HSCAN', article.ballots, ARGV[2], 500)
for i = 1, #ballots, 2 do
  local counted, stamps = parseBallot(ballots[i + 1])
  if standingVote(article, ballots[i], stamps) ~= counted then
    call('UNLINK', article.recounted)
    call('HSET', article.posted, 'cursor', '0')
    return 'recount'
  end
end
return cursor
