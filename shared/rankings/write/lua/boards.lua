-- Adding orders' effects to one seller's boards and totals. An effect is the values of `input` from some position.

local DAY, PRODUCT, NAME = EFFECT.day, EFFECT.productId, EFFECT.name

-- Cuts effects into runs of one day. Within a run, those on one product are summed into the first of them, in place.
local function dayRuns(input, positions)
  local runs, run, firsts = {}, nil, nil
  local ORDERS, REVENUE = EFFECT.orders, EFFECT.revenue
  for n = 1, #positions do
    local at = positions[n]
    if not run or input[at + DAY] ~= run.day then
      run, firsts = { day = input[at + DAY], orders = 0 }, {}
      runs[#runs + 1] = run
    end
    run.orders = run.orders + input[at + ORDERS]
    local first = firsts[input[at + PRODUCT]]
    if first and math.abs(input[first + REVENUE] + input[at + REVENUE]) <= MAX_STEP then
      for f = 1, #FIGURES do
        local offset = EFFECT[FIGURES[f]]
        input[first + offset] = whole(input[first + offset] + input[at + offset])
      end
      if input[at + NAME] ~= '' then input[first + NAME] = input[at + NAME] end
    else
      firsts[input[at + PRODUCT]], run[#run + 1] = at, at
    end
  end
  return runs
end

-- A key of the wrong type fails at the first effect, so one note serves for all.
local function addScores(key, input, positions, offset, keepsZeros)
  local last, inexact = #positions, false
  for n = 1, last do
    local at = positions[n]
    local added = input[at + offset]
    if keepsZeros or added ~= '0' then
      local score = call('ZINCRBY', key, added, input[at + PRODUCT])
      if score == '0' and not keepsZeros then
        call('ZREM', key, input[at + PRODUCT])
      elseif #score > 15 and math.abs(score) > MAX_TOTAL then
        last, inexact = n, true
        break
      end
    end
  end
  -- A product new to a board that keeps zeros stays there at 0, which no ranking lists.
  note(function()
    for n = last, 1, -1 do
      local product, added = input[positions[n] + PRODUCT], input[positions[n] + offset]
      if added ~= '0' and call('ZINCRBY', key, -added, product) == '0' and not keepsZeros then call('ZREM', key, product) end
    end
  end)
  if inexact then error({ err = "a product's total would pass 7e15, beyond which it cannot be kept exactly" }) end
end

local function addToBoards(input, run, board, base, anyDelisted)
  local shown, hidden = run, nil
  if anyDelisted then
    shown, hidden = {}, {}
    for _, at in ipairs(run) do
      table.insert(isDelisted(call('HGET', base .. ':listing', input[at + PRODUCT])) and hidden or shown, at)
    end
  end
  for _, figure in ipairs(FIGURES) do
    local offset, keepsZeros = EFFECT[figure], figure == CENSUS
    addScores(dayBoard(base, run.day, figure), input, run, offset, false)
    addScores(allTimeBoard(board, base, figure, false), input, shown, offset, keepsZeros)
    if hidden then addScores(allTimeBoard(board, base, figure, true), input, hidden, offset, keepsZeros) end
  end
end

local function addToTotals(input, run, base)
  local key = base .. ':totals'
  addToField(key, run.day .. ':orders', run.orders)
  for _, figure in ipairs(FIGURES) do
    local field, offset, sum = run.day .. ':' .. figure, EFFECT[figure], 0
    for n = 1, #run do
      sum = sum + input[run[n] + offset]
      if n == #run or sum > MAX_STEP or sum < -MAX_STEP then
        addToField(key, field, sum)
        sum = 0
      end
    end
  end
end

-- The results of `pick(at)` for the effects of some runs, leaving out nil.
local function collect(runs, pick)
  local picked = {}
  for _, run in ipairs(runs) do
    for n = 1, #run do picked[#picked + 1] = pick(run[n]) end
  end
  return picked
end

-- Product, name, product, name, ... for the effects that have a name; nil if none does.
local function namesIn(input, runs)
  local names
  for _, run in ipairs(runs) do
    for n = 1, #run do
      if input[run[n] + NAME] ~= '' then
        names = names or {}
        names[#names + 1], names[#names + 2] = input[run[n] + PRODUCT], input[run[n] + NAME]
      end
    end
  end
  return names
end

local function logEntries(input, runs)
  return collect(runs, function(at)
    return input[at + DAY] .. ' ' .. input[at + EFFECT.units] .. ' ' .. input[at + EFFECT.revenue] .. ' ' .. input[at + PRODUCT]
  end)
end
