-- Adding orders' effects to one seller's boards. An effect is the values of `input` from some position.

local DAY, PRODUCT, NAME = EFFECT.day, EFFECT.productId, EFFECT.name
local FIGURE_AT = {}
for f, figure in ipairs(FIGURES) do FIGURE_AT[f] = EFFECT[figure] end

-- Sums effects on one product and day into the first of them, in place. Returns the positions that are left.
local function summed(input, positions)
  local left, firsts, day = {}, nil, nil
  for n = 1, #positions do
    local at = positions[n]
    if input[at + DAY] ~= day then day, firsts = input[at + DAY], {} end
    local first = firsts[input[at + PRODUCT]]
    if first and math.abs(input[first + EFFECT.revenue] + input[at + EFFECT.revenue]) <= MAX_STEP then
      for f = 1, #FIGURE_AT do
        local offset = FIGURE_AT[f]
        input[first + offset] = whole(input[first + offset] + input[at + offset])
      end
      input[first + EFFECT.orders] = input[first + EFFECT.orders] + input[at + EFFECT.orders]
      if input[at + NAME] ~= '' then input[first + NAME] = input[at + NAME] end
    else
      firsts[input[at + PRODUCT]], left[#left + 1] = at, at
    end
  end
  return left
end

local function addToBoards(input, positions, board, base, anyDelisted)
  local hidden = {}
  for _, at in ipairs(anyDelisted and positions or hidden) do
    hidden[at] = isDelisted(call('HGET', base .. ':listing', input[at + PRODUCT]))
  end

  for f, figure in ipairs(FIGURES) do
    local offset, keepsZeros, shownBoard = FIGURE_AT[f], figure == CENSUS, allTimeBoard(board, base, figure)
    local day, daily
    for n = 1, #positions do
      local at = positions[n]
      local product, added = input[at + PRODUCT], input[at + offset]
      if added ~= '0' or keepsZeros then
        addScore(hidden[at] and allTimeBoard(board, base, figure, true) or shownBoard, product, added, keepsZeros)
      end
      if added ~= '0' then
        if input[at + DAY] ~= day then day, daily = input[at + DAY], dayBoard(base, input[at + DAY], figure) end
        addScore(daily, product, added, false)
      end
    end
  end
end

-- One call for each run of effects on a day.
local function addToTotals(input, positions, base)
  for _, name in ipairs(TOTALS) do
    local offset, sum = EFFECT[name], 0
    for n = 1, #positions do
      local at, following = positions[n], positions[n + 1]
      sum = sum + input[at + offset]
      if sum ~= 0 and (not following or input[following + DAY] ~= input[at + DAY] or sum > MAX_STEP or sum < -MAX_STEP) then
        addToField(base .. ':totals', input[at + DAY] .. ':' .. name, sum)
        sum = 0
      end
    end
  end
end

-- Product, name, product, name, ... for the effects that have a name; nil if none does.
local function namesIn(input, positions)
  local names
  for n = 1, #positions do
    local at = positions[n]
    if input[at + NAME] ~= '' then
      names = names or {}
      names[#names + 1], names[#names + 2] = input[at + PRODUCT], input[at + NAME]
    end
  end
  return names
end

local function logEntries(input, positions)
  local entries = {}
  for n = 1, #positions do
    local at = positions[n]
    entries[n] = input[at + DAY] .. ' ' .. input[at + EFFECT.units] .. ' ' .. input[at + EFFECT.revenue] .. ' ' .. input[at + PRODUCT]
  end
  return entries
end

local function productsWithin(input, positions, from, to)
  local products = {}
  for _, at in ipairs(positions) do
    local day = tonumber(input[at + DAY])
    if day >= from and day <= to then products[#products + 1] = input[at + PRODUCT] end
  end
  return products
end
