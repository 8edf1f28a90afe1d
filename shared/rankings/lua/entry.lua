-- A product's entry in :catalogue; see ../catalogue/entry.ts.

-- Returns its precedence and its JSON.
local function splitEntry(value)
  local precedence, json = value:match('^(%S+) (.*)$')
  return tonumber(precedence), json
end

-- Empty for a product that has none.
local function readEntry(value)
  return value and cjson.decode((select(2, splitEntry(value)))) or {}
end
