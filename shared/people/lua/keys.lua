-- The keys of the people domain. Ids are encoded in a key's name and plain everywhere else. Every zset has the
-- score 0 throughout, so it is sorted by id, and a read can go on from an id in any Redis process.
--   user:<id>             hash  name, tags (JSON): the profile, for other programs
--   following:<id>        zset  whom the user follows
--   followers:<id>        zset  who follows the user
--   people:friends:<id>   zset  those who are in both
--   people:follows:<id>   hash  target -> the latest event's stamp: 2 x its time, plus 1 for an unfollow
--   people:profile:<id>   hash  at, name ('' for none), folded (the name without case), tags: the latest profile
--   people:named:<name>   zset  the users with that folded name
--   people:tagged:<tag>   zset  the users with that tag
--   people:all            zset  everyone who has a profile or a people:follows
--   people:restored       hash  user -> the export that the user was restored from
--@include ../../runtime/redis/lua/domain

local everyone = base .. 'people:all'

local function keyOf(kind, id)
  return base .. kind .. ':' .. encodeId(id)
end
