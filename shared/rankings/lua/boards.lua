-- Changing boards in two steps, since a script that fails is not rolled back: `plan` reads and checks, and
-- the writes it lists cannot fail. One ZMSCORE and one ZADD a board also cost less than a ZINCRBY a product.

local MAX_EXACT = 2 ^ 53 - 1
local CHUNK = 1000 -- unpack fails near 8,000 values

-- Sums per product, in the order first seen.
local function newTally()
  return { products = {}, index = {}, units = {}, revenue = {} }
end

local function addTo(tally, product, units, revenue)
  local i = tally.index[product]
  if i then
    tally.units[i], tally.revenue[i] = tally.units[i] + units, tally.revenue[i] + revenue
  else
    i = #tally.products + 1
    tally.index[product], tally.products[i], tally.units[i], tally.revenue[i] = i, product, units, revenue
  end
end

-- Appends to `writes` the commands that add `deltas` to the scores of `products` in `key`.
-- mode: 'sparse' removes zeros; 'dense' keeps them; 'present' changes only products that are there, and
-- adds the others to the set `pending` if one is given.
local function plan(writes, key, products, deltas, mode, pending)
  for from = 1, #products, CHUNK do
    local to = math.min(from + CHUNK - 1, #products)
    local scores = redis.call('ZMSCORE', key, unpack(products, from, to))
    local add, n, rest = { 'ZADD', key }, 2, nil
    for i = from, to do
      local stored, delta = scores[i - from + 1], deltas[i]
      if not stored and mode == 'present' then
        if pending and delta ~= 0 then
          rest = rest or { 'SADD', pending }
          rest[#rest + 1] = products[i]
        end
      elseif delta ~= 0 or (not stored and mode == 'dense') then
        local score = stored and stored + delta or delta
        if score > MAX_EXACT or score < -MAX_EXACT then
          error({ err = "a product's total would pass 2^53, beyond which it cannot be kept exactly" })
        elseif score == 0 and mode == 'sparse' then
          rest = rest or { 'ZREM', key }
          rest[#rest + 1] = products[i]
        else
          add[n + 1], add[n + 2], n = string.format('%d', score), products[i], n + 2
        end
      end
    end
    if n > 2 then writes[#writes + 1] = add end
    if rest then writes[#writes + 1] = rest end
  end
end
