-- Runs commands on a connection's keys, unless it has ended or has another reader.
-- KEYS: the seller's meta
-- ARGV: base; the reader's token, or '' for anyone; JSON, for each command its name, the end of its key, its arguments
-- Result: the last command's reply in a list; nothing if none was run
--@include ../../runtime/redis/lua/wrong-type

local base, reader, commands = ARGV[1], ARGV[2], cjson.decode(ARGV[3])

local settings, current = unpack(redis.call('HMGET', base .. ':shop', 'settings', 'reader'))
if not settings or (reader ~= '' and current ~= reader) then return nil end

local reply
for _, command in ipairs(commands) do reply = redis.call(command[1], base .. ':' .. command[2], unpack(command, 3)) end
return { reply }
