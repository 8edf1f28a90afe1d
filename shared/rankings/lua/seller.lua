-- One seller's keys. `board` is the all-time units board; every other name is `base` and one of:
--   :revenue                   zset  all-time revenue; keeps zeros, so it lists every product that is not hidden
--   :hidden, :hidden:revenue   zset  the same two boards for delisted products
--   :<day>, :<day>:revenue     zset  one day's boards, such as :20261225
--   :days                      zset  day -> second of the last arrival for it
--   :dropped                   set   days whose boards retention has dropped
--   :orders:<bucket>           hash  order -> "<second of its last arrival, base 36> <record>"
--   :sealed                    set   days that have lost an order to retention, as they stand in records
--   :unmatched                 zset  order with no purchase -> second of its first arrival
--   :listing                   hash  product -> 2 x time of the latest delist or relist, plus 1 if delisted
--   :names                     hash  product -> name
--   :catalogue                 hash  product -> entry; see ../catalogue/entry.ts
--   :categories                hash  category -> how many entries list it
--   :totals                    hash  see ../sellers/totals.ts
--   :log                       list  see log.lua
--   :derived, :derived:<id>... see views.lua
--   :view:<id>...              see older-views.lua
--   :meta                      hash  open, zone (fixed), wanted (zone), delisted (count), sealed (flag);
--                                    name, currency, public, inMarket; counted (the totals are kept), filling
--                                    (figures are being moved); logged, watched, viewedAt, views: see the three
--                                    files above; epoch: see epoch.lua; hold, holdUntil: see hold.lua;
--                                    readBy: see ../market/rollup/lua/read-news.lua

-- What a product is ranked by. Each figure has a board for all time and one per day.
local FIGURES = { 'units', 'revenue' }
-- What is summed for each day.
local TOTALS = { 'orders', unpack(FIGURES) }
-- The all-time board of this figure keeps zeros.
local CENSUS = 'revenue'
-- A total and one more step stay below 2^53, so that even a sum that is refused can be undone exactly.
local MAX_TOTAL, MAX_STEP = 7e15, 2e15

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

-- The message of what `pcall` caught.
local function reasonOf(caught)
  return type(caught) == 'table' and caught.err or tostring(caught)
end
