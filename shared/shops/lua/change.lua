-- Runs commands on a connection's keys, unless it has ended or has another reader.
-- KEYS: the seller's meta
-- ARGV: base; the reader's token, or '' for anyone; JSON, for each command its name, the end of its key, its arguments
-- Result: the last command's reply in a list; nothing if none was run
--@include shop

local reader, commands = ARGV[2], cjson.decode(ARGV[3])

if not isConnected() or (reader ~= '' and redis.call('HGET', shop, 'reader') ~= reader) then return nil end

local reply
for _, command in ipairs(commands) do reply = redis.call(command[1], base .. ':' .. command[2], unpack(command, 3)) end
return { reply }
