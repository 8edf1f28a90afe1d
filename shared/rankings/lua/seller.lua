-- One seller's keys. `board` is the all-time leaderboard of units; every other name is `base` and one of these.
--
-- What the seller has told us:
--   :orders:<bucket>           hash  order -> record; see ../orders/record.ts
--   :rest                      hash  "<day or closed>:<figure>:<product>" -> what orders that are gone have added;
--                                    the figure "orders" has an empty product
--   :listing                   hash  product -> 2 x time of the latest delist or relist, plus 1 if delisted
--   :names                     hash  product -> the name that purchases gave it
--   :named                     hash  product -> "<occurredAt>[ <revision>]" of that purchase, if known
--   :catalogue                 hash  product -> its details; see ../catalogue/entry.ts
--   :meta                      hash  open (it is in the list of sellers), wanted (the zone stated), zone (fixed by a
--                                    sale), name and public ('' once cleared), currency, currencyImplied (by CURRENCY or an event),
--                                    inMarket, delisted (a count), gaps (see ../sellers/gaps.ts), filling (figures are
--                                    being moved); and what hold.lua, views.lua, changes.lua and the migration keep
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

local function dayBoard(base, day, figure)
  return base .. ':' .. day .. (figure == 'units' and '' or ':' .. figure)
end

local function allTimeBoard(board, base, figure, hidden)
  if figure == 'units' then return hidden and base .. ':hidden' or board end
  return base .. (hidden and ':hidden:' or ':') .. figure
end

local function isDelisted(listing)
  return listing and tonumber(listing) % 2 == 1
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
