-- Adding orders' effects to one seller's boards. An effect is five values of `input`, from some position:
-- day, product, units, revenue, name or ''.

local EFFECT = 5

-- Sums effects on one product and day into the first of them, in place. Returns the positions that are left.
local function summed(input, positions)
  local left, firsts, day = {}, nil, nil
  for n = 1, #positions do
    local at = positions[n]
    if input[at] ~= day then day, firsts = input[at], {} end
    local first = firsts[input[at + 1]]
    local revenue = first and input[first + 3] + input[at + 3]
    if first and math.abs(revenue) <= MAX_STEP then
      input[first + 2] = string.format('%d', input[first + 2] + input[at + 2])
      input[first + 3] = string.format('%d', revenue)
      if input[at + 4] ~= '' then input[first + 4] = input[at + 4] end
    else
      firsts[input[at + 1]], left[#left + 1] = at, at
    end
  end
  return left
end

-- The views that a day counts in, each as its three keys and whether it ranks by units.
local function viewsOver(base, views, day)
  local found, number = {}, tonumber(day)
  for id, view in pairs(views) do
    if number >= view.from and number <= view.to then
      found[#found + 1] = { view.by == 'units', viewKeys(base, id) }
    end
  end
  return found
end

-- Returns product, name, product, name, ... for the effects that have a name, if any does.
local function addEffects(input, positions, board, base, anyDelisted, views)
  if #positions > 1 then positions = summed(input, positions) end
  local revenueBoard = allTimeBoard(board, base, 'revenue')
  local day, dayUnits, dayRevenue, dayViews, names

  for n = 1, #positions do
    local at = positions[n]
    local product, units, revenue, name = input[at + 1], input[at + 2], input[at + 3], input[at + 4]
    if input[at] ~= day then
      day = input[at]
      dayUnits, dayRevenue = dayBoard(base, day, 'units'), dayBoard(base, day, 'revenue')
      dayViews = views and viewsOver(base, views, day)
    end
    local hidden = anyDelisted and isDelisted(call('HGET', base .. ':listing', product))
    if units ~= '0' then
      addScore('sparse', hidden and allTimeBoard(board, base, 'units', true) or board, product, units)
      addScore('sparse', dayUnits, product, units)
    end
    if revenue ~= '0' then addScore('sparse', dayRevenue, product, revenue) end
    addScore('dense', hidden and allTimeBoard(board, base, 'revenue', true) or revenueBoard, product, revenue)

    for v = 1, dayViews and #dayViews or 0 do
      local byUnits, key, other, pending = unpack(dayViews[v])
      if not addScore('present', key, product, byUnits and units or revenue) then call('SADD', pending, product) end
      addScore('present', other, product, byUnits and revenue or units)
    end
    if name ~= '' then
      names = names or {}
      names[#names + 1] = product
      names[#names + 1] = name
    end
  end
  return names
end
