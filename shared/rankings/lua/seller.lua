-- One seller's keys. `leaderboard` is the all-time one of units; every other name is `base` and one of these.
--
-- What the seller has told us:
--   :orders:<bucket>           hash  order -> record; see ../orders/record.ts
--   :rest                      hash  "<day or closed>:<figure>:<product>" -> what orders that are gone have added;
--                                    the figure "orders" has an empty product
--   :listing                   hash  product -> 2 x time of the latest delist or relist, plus 1 if delisted
--   :names                     hash  product -> the name that purchases gave it
--   :named                     hash  product -> "<occurredAt>[ <revision>]" of that purchase, if known
--   :catalogue                 hash  product -> its details; see ../products.ts
--   :meta                      hash  open: it is in the list of sellers
--                                    wanted: the zone that was set; zone: the one that its first sale fixed
--                                    name, public ('' once cleared), inMarket, currency
--                                    currencyImplied: that came from CURRENCY or an event, and was not set
--                                    delisted: a count; gaps: see ../sellers/gaps.ts
--                                    filling: a restore or rezone is under way
--                                    and the fields of the lock, the cached rankings, the changes and the migration
-- What follows from that:
--   :revenue                   zset  all-time revenue; keeps zeros, so it lists every product that is not hidden
--   :hidden, :hidden:revenue   zset  the two all-time leaderboards of delisted products
--   :<day>, :<day>:revenue     zset  one day's leaderboards, such as :20261225
--   :days                      zset  the days that have or had sales, each with itself as its score
--   :totals                    hash  "<day>:<orders, units or revenue>" -> sum; closed days' are added up as the day
--                                    "dropped", so all time is the sum of all the fields
--   :unmatched                 zset  order with no purchase -> the second in which it came
--   :categories                hash  category -> how many products list it

-- What a product is ranked by. Each figure has a leaderboard for all time and one per day.
local FIGURES = { 'units', 'revenue' }
-- A total and one more order, of at most 2e15, stay below 2^53, up to which a score is exact.
local MAX_TOTAL = 7e15

local function dayLeaderboard(base, day, figure)
  return base .. ':' .. day .. (figure == 'units' and '' or ':' .. figure)
end

local function allTimeLeaderboard(leaderboard, base, figure, hidden)
  if figure == 'units' then return hidden and base .. ':hidden' or leaderboard end
  return base .. (hidden and ':hidden:' or ':') .. figure
end

local function isDelisted(listing)
  return listing and tonumber(listing) % 2 == 1
end

-- A product's details as stored in :catalogue: their precedence and their JSON.
local function splitDetails(value)
  local precedence, json = value:match('^(%S+) (.*)$')
  return tonumber(precedence), json
end

-- Empty for a product that has none.
local function readDetails(value)
  return value and cjson.decode((select(2, splitDetails(value)))) or {}
end

-- Lua would write a large number with 14 digits.
local function whole(number)
  return string.format('%d', number)
end

-- Lua's own comparison depends on the server's locale.
local function bytesGreater(a, b)
  local at = 1
  while at <= #a and a:byte(at) == b:byte(at) do at = at + 1 end
  return (a:byte(at) or -1) > (b:byte(at) or -1)
end

-- The message of what `pcall` caught.
local function reasonOf(caught)
  return type(caught) == 'table' and caught.err or tostring(caught)
end
