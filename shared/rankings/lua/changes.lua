-- :changes is the list of a seller's changes that `rollup` has yet to store. `rollup` starts it, and loads the seller
-- afresh if it is gone, so deleting it is always safe. An entry is a JSON array:
--   ["orders", field, old record, new record, ...]   a record is "" for none
--   ["products", product, ...]                       their name, details or listing changed
-- or a bookmark that `rollup` added, which starts with "#".

local MAX_UNREAD_BYTES = 32e6
local UNREAD_SECONDS = 900

-- For a change that no entry describes.
local function dropChanges(base)
  redis.call('UNLINK', base .. ':changes')
  redis.call('HDEL', base .. ':meta', 'changeBytes')
end

-- Never fails, so it may follow a script's other writes.
local function logChange(base, entry)
  local key, text = base .. ':changes', cjson.encode(entry)
  -- A verify that is under way follows the same changes, in a list of its own.
  redis.pcall('RPUSHX', base .. ':verifying', text)
  local length = redis.pcall('RPUSHX', key, text)
  if length == 0 then return end
  if type(length) == 'table' then return dropChanges(base) end
  local unread = redis.call('HINCRBY', base .. ':meta', 'changeBytes', #text)
  if unread > MAX_UNREAD_BYTES then return dropChanges(base) end
  -- With no `rollup` to read it, the list must not take room for ever.
  if unread == #text then redis.call('EXPIRE', key, UNREAD_SECONDS) end
end
