-- Reads rows of a seller's ranking by units or revenue, or the ranks of some.
-- KEYS: the seller's meta; its all-time leaderboard
-- ARGV: base; JSON, `Request` in ../leaderboards.ts
-- Result: JSON, `Reply` there. Scores stay text, since cjson keeps only 14 digits.
--@include ../../lua/seller
--@include cached-ranking

local meta, leaderboard, base, query = KEYS[1], KEYS[2], ARGV[1], cjson.decode(ARGV[2])

local zone, wanted, currency, filling, gaps, delisted, logged =
  unpack(redis.call('HMGET', meta, 'zone', 'wanted', 'currency', 'filling', 'gaps', 'delisted', 'logged'))
if (zone or wanted or query.defaultZone) ~= query.zone then return cjson.encode({ zone = zone or wanted or nil }) end
local anyDelisted = delisted and delisted ~= '0'
local hides, plain = anyDelisted and not query.includeDelisted, not query.category and not query.group

local function read(reply, key, otherKey)
  if query.by == 'revenue' then key, otherKey = otherKey, key end
  local function rankOf(score) return redis.call('ZCOUNT', key, '(' .. score, '+inf') + 1 end

  reply.total = redis.call('ZCOUNT', key, query.min, '+inf')
  if query.ids then
    reply.scores, reply.ranks = redis.call('ZMSCORE', key, unpack(query.ids)), {}
    for i, score in ipairs(reply.scores) do
      reply.ranks[i] = score and tonumber(score) >= tonumber(query.min) and rankOf(score)
    end
  elseif query.offset < reply.total then
    local last = math.min(query.offset + query.limit, reply.total) - 1
    local rows, ids = redis.call('ZREVRANGE', key, query.offset, last, 'WITHSCORES'), {}
    for i = 1, #rows / 2 do ids[i] = rows[2 * i - 1] end
    reply.rows, reply.others = rows, redis.call('ZMSCORE', otherKey, unpack(ids))
    reply.firstRank = query.offset == 0 and 1 or rankOf(rows[2])
    for field, name in pairs({ names = ':names', details = ':catalogue' }) do
      if redis.call('EXISTS', base .. name) == 1 then reply[field] = redis.call('HMGET', base .. name, unpack(ids)) end
    end
  end
  return reply
end

local reply, discard
if plain and not query.from and (hides or not anyDelisted) then
  reply = read({}, leaderboard, allTimeLeaderboard(leaderboard, base, 'revenue'))
elseif not zone or (query.category and redis.call('HEXISTS', base .. ':categories', query.category) == 0) then
  -- Nothing was ever sold, or no product has the category.
  reply = { total = 0 }
elseif plain and query.from and query.from == query.to and not hides then
  reply = read({}, dayLeaderboard(base, query.from, 'units'), dayLeaderboard(base, query.from, 'revenue'))
else
  local _, units, revenue = cachedKeys(base, query.id)
  reply = catchUp(base, query, hides, logged)
  if not reply then reply, discard = addUp(leaderboard, base, query, hides) end
  if not (reply.again or reply.wait or reply.large) then read(reply, units, revenue) end
  if discard then redis.call('UNLINK', units, revenue) end
end
reply.zone, reply.currency, reply.filling, reply.gaps = query.zone, currency or nil, filling or nil, gaps or nil
return cjson.encode(reply)
