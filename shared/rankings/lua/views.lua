-- A view is a board derived for reading: one figure summed over a range of days. It is kept while in use.
--   :view:<id>         zset  product -> sum; exact for every product in it that is not pending
--   :view:<id>:other   zset  product -> the other figure, for products that readers have asked about
--   :view:<id>:pending set   products whose sum a reader must work out before it answers
-- `views` in :meta is JSON: id -> { from, to, by, withDelisted, usedAt, scans }. From 0 means all time.

local VIEW_IDLE_SECONDS = 600

local function viewKeys(base, id)
  local key = base .. ':view:' .. id
  return key, key .. ':other', key .. ':pending'
end

local function dropView(base, views, id)
  redis.call('UNLINK', viewKeys(base, id))
  views[id] = nil
end

local function saveViews(base, views)
  if next(views) then
    redis.call('HSET', base .. ':meta', 'views', cjson.encode(views))
  else
    redis.call('HDEL', base .. ':meta', 'views')
  end
end

-- Drops the views last read before the given second, and returns the others.
local function viewsUsedSince(base, json, since)
  local views, dropped = json and cjson.decode(json) or {}, false
  for id, view in pairs(views) do
    if view.usedAt < since then
      dropView(base, views, id)
      dropped = true
    end
  end
  if dropped then saveViews(base, views) end
  return views
end
