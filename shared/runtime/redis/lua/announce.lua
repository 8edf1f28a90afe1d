-- Publishes many changes in one round trip.
-- ARGV: the channels' common start; JSON [channel ending, message, ...]
local start, changes = ARGV[1], cjson.decode(ARGV[2])

for i = 1, #changes, 2 do
  redis.call('PUBLISH', start .. changes[i], changes[i + 1])
end
