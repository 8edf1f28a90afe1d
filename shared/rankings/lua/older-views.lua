-- Clients of 0.1 build views of their own, and count on the workers to say what changed in them. Those views may be
-- wrong after a restart, so nothing here reads them.
--   :view:<id>, :view:<id>:other   zset  their figures
--   :view:<id>:pending             set   products that such a client works out again before it answers
-- `views` in :meta is JSON: id -> { from, to, by, usedAt, building }.
--
-- Workers of 0.1 keep no log, but they do tell these views. So while the fleet has views, the list holds a listener:
-- an empty view of all days, which those clients never evict, and whose pending set collects what such a worker writes.

local LISTENER = 'listener'

local function olderViewKeys(base, id)
  local key = base .. ':view:' .. id
  return key .. ':pending', key .. ':other', key
end

local function saveOlderViews(base, views)
  if next(views) then
    redis.call('HSET', base .. ':meta', 'views', cjson.encode(views))
  else
    redis.call('HDEL', base .. ':meta', 'views')
  end
end

-- Drops those for which `goes(id, view)` holds, and returns the others.
local function dropOlderViews(base, json, goes)
  local views, dropped = json and cjson.decode(json) or {}, false
  for id, view in pairs(views) do
    if goes(id, view) then
      redis.call('UNLINK', olderViewKeys(base, id))
      views[id], dropped = nil, true
    end
  end
  if dropped then saveOlderViews(base, views) end
  return views
end

-- `productsIn(view)` lists the changed products that concern a view.
local function tellOlderViews(base, json, idleBefore, productsIn)
  for id, view in pairs(dropOlderViews(base, json, function(_, view) return view.usedAt < idleBefore end)) do
    local products = id ~= LISTENER and productsIn(view) or {}
    if #products > 0 then
      local pending, other = olderViewKeys(base, id)
      redis.call('SADD', pending, unpack(products))
      redis.call('ZREM', other, unpack(products))
    end
  end
end

-- A purge or retention by 0.1 removes the listener.
local function isListening(json)
  return json and json:find('"' .. LISTENER .. '"', 1, true)
end

local function listen(base)
  local views = cjson.decode(redis.call('HGET', base .. ':meta', 'views') or '{}')
  views[LISTENER] = { from = 0, to = 99999999, by = 'units', usedAt = 9999999999, building = true }
  saveOlderViews(base, views)
end

-- Up to `most` of the products that the listener has heard of.
local function takeHeard(base, most)
  local pending = olderViewKeys(base, LISTENER)
  return redis.call('EXISTS', pending) == 1 and redis.call('SPOP', pending, most) or {}
end
