#!lua flags=allow-oom
-- Migrates articles, for ../articles.ts. The operation `recount` comes from the included file.
--@include ../../votes/lua/article

-- Takes members of `time:` with their scores. Lists each article under its poster and, if it still has voter
-- records or was being recounted, starts a recount and answers 'recount'.
function operations.migrate(params)
  return eachEvent(params.items, function(pair)
    local member, seconds = unpack(pair)
    local poster = call('HEXISTS', byPoster, member) == 0 and call('HGET', base .. member, 'poster')
    if poster then listUnderPoster(member, poster, seconds * 1000) end

    local article = loadArticle(member:sub(#'article:' + 1))
    if not article.at or not (article.cursor or hasVoterRecords(article)) then return 'done' end
    startRecount(article)
    return 'recount'
  end)
end

return runOperation()
