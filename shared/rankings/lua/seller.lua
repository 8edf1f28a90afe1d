-- One seller's keys. `board` is the all-time units board; every other name is `base` and one of:
--   :revenue                   zset  all-time revenue; keeps zeros, so it lists every product that is not hidden
--   :hidden, :hidden:revenue   zset  the same two boards for delisted products
--   :<day>, :<day>:revenue     zset  one day's boards, such as :20261225
--   :days                      zset  day -> second of the last arrival for it
--   :orders:<bucket>           hash  order -> "<second of its last arrival, base 36> <record>"
--   :sealed                    set   days that have lost an order to retention, as they stand in records
--   :unmatched                 zset  order with no purchase -> second of its first arrival
--   :listing                   hash  product -> 2 x time of the latest delist or relist, plus 1 if delisted
--   :names                     hash  product -> name
--   :view:<id>...                    see views.lua
--   :meta                      hash  open, zone (fixed), wanted (zone), delisted (count), sealed (flag), views

local function dayBoard(base, day, by)
  return base .. ':' .. day .. (by == 'revenue' and ':revenue' or '')
end

local function allTimeBoard(board, base, by, hidden)
  if hidden then
    return base .. (by == 'revenue' and ':hidden:revenue' or ':hidden')
  end
  return by == 'revenue' and base .. ':revenue' or board
end

local function isDelisted(listing)
  return listing and tonumber(listing) % 2 == 1
end
