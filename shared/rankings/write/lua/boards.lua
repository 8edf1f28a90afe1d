-- Adding orders' effects to one seller's boards. An effect is five values of `input`, from some position:
-- day, product, units, revenue, name or ''.

local EFFECT = 5
-- Effects times views that one order adds at once. On large boards each takes about 10 microseconds, and the
-- caller cannot split an order, so beyond this the views read least recently are only told which products to
-- work out again. That costs their next reader far more, so a view that a reader is waiting for is never put off.
local VIEW_BUDGET = 400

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

-- Returns the number of views.
local function addToViews(input, positions, base, views, isOneOrder)
  local ids = {}
  for id in pairs(views) do ids[#ids + 1] = id end
  table.sort(ids, function(a, b) return views[a].usedAt > views[b].usedAt end)

  local spent = 0
  for _, id in ipairs(ids) do
    local view, within, stale = views[id], {}, {}
    for _, at in ipairs(positions) do
      local day = tonumber(input[at])
      if day >= view.from and day <= view.to then within[#within + 1] = at end
    end
    local key, other, pending = viewKeys(base, id)
    local atOnce = not isOneOrder or view.building or spent == 0 or spent + #within <= VIEW_BUDGET
    local figure, otherFigure = view.by == 'units' and 2 or 3, view.by == 'units' and 3 or 2
    spent = spent + #within
    for _, at in ipairs(within) do
      local product = input[at + 1]
      if not (atOnce and addScore('present', key, product, input[at + figure])) then stale[#stale + 1] = product end
      if atOnce then addScore('present', other, product, input[at + otherFigure]) end
    end
    if #stale > 0 then
      call('SADD', pending, unpack(stale))
      if not atOnce then call('ZREM', other, unpack(stale)) end
    end
  end
  return #ids
end

-- Returns product, name, product, name, ... for the effects that have a name, if any does.
local function addToBoards(input, positions, board, base, anyDelisted)
  local revenueBoard = allTimeBoard(board, base, 'revenue')
  local day, dayUnits, dayRevenue, names

  for n = 1, #positions do
    local at = positions[n]
    local product, units, revenue, name = input[at + 1], input[at + 2], input[at + 3], input[at + 4]
    if input[at] ~= day then
      day = input[at]
      dayUnits, dayRevenue = dayBoard(base, day, 'units'), dayBoard(base, day, 'revenue')
    end
    local hidden = anyDelisted and isDelisted(call('HGET', base .. ':listing', product))
    if units ~= '0' then
      addScore('sparse', hidden and allTimeBoard(board, base, 'units', true) or board, product, units)
      addScore('sparse', dayUnits, product, units)
    end
    if revenue ~= '0' then addScore('sparse', dayRevenue, product, revenue) end
    addScore('dense', hidden and allTimeBoard(board, base, 'revenue', true) or revenueBoard, product, revenue)
    if name ~= '' then
      names = names or {}
      names[#names + 1] = product
      names[#names + 1] = name
    end
  end
  return names
end
