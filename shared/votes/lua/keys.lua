-- The keys of the votes domain. Ids and group names arrive encoded.
--   article:<id>          hash  title, link, poster, time, votes, downvotes
--   score:  time:         zset  article:<id> -> score, post time
--   voted:<id>            set   up-voters; expires
--   group:<name>          set   article:<id>
--   ranked:<name>:score   zset  the group's part of score:, and likewise :time
--   ballots:<id>          hash  user -> see ballots.lua; expires with voted:<id>
--   recounted:<id>        set   during a recount, the users whose ballots have been settled since it began
--   grouped:<id>          hash  group -> its latest change: 2 x the time, plus 1 for a removal
--   posted:<id>           hash  at, digest, final, postGroups: the post that stands; groups: where the article
--                               is now; expiresAt: when voter records go; cursor: an unfinished recount;
--                               removed: set for good by a removal
--   removed:              zset  the ids of removed articles, all scores 0
--   bylines:<poster>      zset  the poster's articles, all scores 0: see bylines.lua
--   bylines:              hash  article:<id> -> where it is in those: its time, then its poster
--
-- Every script's first key is the id counter `article:`, whose name gives the start of all the others.
--@include ../../runtime/redis/lua/wrong-type

local base = KEYS[1]:sub(1, -#'article:' - 1)

-- The zset that orders a group, or without one all articles, by 'score' or 'time'.
local function orderKey(order, group)
  return group and base .. 'ranked:' .. group .. ':' .. order or base .. order .. ':'
end
