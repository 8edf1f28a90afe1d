-- Finding or making the two sorted sets of a ranking that has no stored leaderboard. See ../../lua/cached.lua.
--@include ../../lua/seller
--@include ../../lua/cached

-- A union costs about 0.2 µs for each member that goes in, and 1 µs for each product that comes out. Past these limits
-- it would hold Redis for too long. One that is more than trivial waits for its turn.
local UNION = { trivial = 1000, members = 40000, products = 4000 }
local ENTRIES_PER_CALL = 1500
-- A cached ranking that is read this close to its expiry is renewed.
local RENEW_MS = 25000

-- The rows of the ranking that a sale of this product adds to.
local function rowsOf(base, query, product)
  if not query.category and not query.group then return { product } end
  local entry = readDetails(redis.call('HGET', base .. ':catalogue', product))
  if query.group == 'category' then return entry.categories or {} end
  local listed = not query.category
  for _, category in ipairs(entry.categories or {}) do listed = listed or category == query.category end
  return { listed and (query.group == 'parent' and entry.parentId or product) or nil }
end

-- False if a sum has grown too large to be exact.
local function addSales(base, query, hides, entries, unitsKey, revenueKey)
  for _, entry in ipairs(entries) do
    local day, units, revenue, product = entry:match('^(%d+) (%S+) (%S+) (.*)$')
    day = tonumber(day)
    if (not query.from or (day >= query.from and day <= query.to))
      and not (hides and isDelisted(redis.call('HGET', base .. ':listing', product))) then
      for _, row in ipairs(rowsOf(base, query, product)) do
        redis.call('ZINCRBY', unitsKey, units, row)
        if math.abs(redis.call('ZINCRBY', revenueKey, revenue, row)) > MAX_TOTAL then return false end
      end
    end
  end
  return true
end

-- A day's leaderboards keep no zeros, so either set may lack rows that the other has.
local function sizeOf(units, revenue)
  return math.max(redis.call('ZCARD', units), redis.call('ZCARD', revenue))
end

-- Brings the cached ranking up to date. Gives nil if there is none, and else what to add to the reply.
local function catchUp(base, query, hides, logged)
  local key, units, revenue = cachedKeys(base, query.id)
  local position = redis.call('GET', key)
  if position and not tonumber(position) then return { large = true } end
  local behind = position and entriesAfter(base, logged, position)
  if not behind then return nil end

  local expires = redis.call('PEXPIRETIME', key)
  local keepUntil, taken = math.max(expires, query.keepUntil or 0), math.min(behind, ENTRIES_PER_CALL)
  if taken > 0 or keepUntil > expires then
    -- The position is deleted first, so that a failure half way leaves nothing that looks whole.
    redis.call('DEL', key)
    local entries = taken > 0 and redis.call('LRANGE', base .. ':log', -behind, taken - behind - 1) or {}
    if not addSales(base, query, hides, entries, units, revenue) then return nil end
    if keepUntil > expires then keepLog(base, whole(keepUntil)) end
    keepCached(base, query.id, whole(position + taken), whole(keepUntil))
  end
  local ends = redis.call('PTTL', key) < RENEW_MS
  return { again = taken < behind or nil, size = ends and sizeOf(units, revenue) or nil }
end

-- Adds up stored leaderboards, unless that would hold Redis for long. Gives what to add to the reply, and whether the
-- caller must delete the sums once it has read them.
local function addUp(leaderboard, base, query, hides)
  if query.category or query.group then return { large = true } end
  local sources, members = { units = {}, revenue = {} }, 0
  local days = query.from and redis.call('ZRANGEBYSCORE', base .. ':days', query.from, query.to, 'LIMIT', 0, 401)
  for n = 1, days and #days or 2 do
    for figure, keys in pairs(sources) do
      keys[n] = days and dayLeaderboard(base, days[n], figure) or allTimeLeaderboard(leaderboard, base, figure, n == 2)
      members = members + redis.call('ZCARD', keys[n])
    end
    if members > UNION.members or n > 400 then return { large = true } end
  end
  local hidden = allTimeLeaderboard(leaderboard, base, 'revenue', true)
  local products = redis.call('ZCARD', allTimeLeaderboard(leaderboard, base, 'revenue')) + redis.call('ZCARD', hidden)
  if math.min(members / 2, products) > UNION.products then return { large = true } end
  if members > UNION.trivial and not query.isOnlySum then return { wait = true } end

  local key, units, revenue = cachedKeys(base, query.id)
  -- A script that has begun to write may pass maxmemory, so a full Redis can still be read.
  redis.call('UNLINK', key, units, revenue)
  for figure, keys in pairs(members > 0 and sources or {}) do
    local sum = key .. ':' .. figure
    redis.call('ZUNIONSTORE', sum, #keys, unpack(keys))
    if hides then redis.call('ZDIFFSTORE', sum, 2, sum, hidden) end
    -- In case the rest of the script fails.
    redis.call('PEXPIRE', sum, 1000)
  end
  if redis.call('ZCOUNT', revenue, whole(MAX_TOTAL + 1), '+inf') > 0 then return { large = true } end
  if (query.keepUntil or 0) < redis.call('TIME')[1] * 1000 + RENEW_MS then
    return { size = sizeOf(units, revenue) }, 'discard'
  end
  keepCached(base, query.id, keepLog(base, whole(query.keepUntil)), whole(query.keepUntil))
  return {}
end
