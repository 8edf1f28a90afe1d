local ESCAPES = { ['%'] = '%25', [':'] = '%3A', ['{'] = '%7B', ['}'] = '%7D' }

-- Makes an id safe inside a key's name, as encodeId in ../keyspace.ts does.
local function encodeId(id)
  return (id:gsub('[%%:{}]', ESCAPES))
end
