#!lua flags=allow-oom
-- Puts articles in their posters' lists, unless they are there.
-- KEYS: the id counter
-- ARGV: each article's member and score in `time:`
--@include ../../votes/lua/bylines

for i = 1, #ARGV, 2 do
  local member = ARGV[i]
  local poster = redis.call('HEXISTS', bylines, member) == 0 and redis.pcall('HGET', base .. member, 'poster')
  if type(poster) == 'string' then setByline(member, poster, ARGV[i + 1] * 1000) end
end
