-- Redis's own WRONGTYPE names no key. From here on, that of redis.call names the command's first key, which the
-- operator has to remove. A script whose key names hold secrets assigns another `shownKey`.
local function shownKey(key) return key end

local try = redis.pcall
local redis = setmetatable({}, { __index = redis })
function redis.call(...)
  local reply = try(...)
  if type(reply) ~= 'table' or not reply.err then return reply end
  if reply.err:find('^WRONGTYPE') then
    local key = select(2, ...)
    reply.err = 'WRONGTYPE ' .. shownKey(key) .. ' holds an unexpected ' .. try('TYPE', key).ok
  end
  error(reply)
end
