-- The keys of the votes domain. Article ids and group names reach the scripts already encoded.
--   article:              string  the last number given out as an id
--   article:<id>          hash    title, link, poster, time, votes, downvotes
--   score:  time:         zset    article:<id> -> its score, or its post time
--   group:<name>          set     article:<id>
--   ranked:<name>:score   zset    the group's part of score:, and likewise ranked:<name>:time
--   ballots:<id>          hash    user -> voter record (see article.lua); expires
--   voted:<id>            set     the users whose vote is up; expires with ballots:<id>
--   recounted:<id>        set     during a recount, the users who have been counted since it began
--   grouped:<id>          hash    group -> its latest change: 2 x the time, plus 1 for a removal
--   posted:<id>           hash    at, digest, final, postGroups: of the post that counts; groups: where the article
--                                 is now; expiresAt: when its voter records expire; cursor: of an unfinished recount;
--                                 removed: set for good by a removal; restoredFrom: the export that it came from
--   removed:              zset    the ids of removed articles, all scores 0
--   bylines:<poster>      zset    the poster's articles, for timelines. All scores are 0, and a member is the post
--                                 time as 14 digits followed by article:<id>, so a read can go on from any member.
--   bylines:              hash    article:<id> -> those 14 digits, followed by its poster
--@include ../../runtime/redis/lua/domain

local counter, byPoster = base .. 'article:', base .. 'bylines:'

-- The zset that orders a group, or without one all articles, by 'score' or 'time'.
local function orderKey(order, group)
  return group and base .. 'ranked:' .. group .. ':' .. order or base .. order .. ':'
end
