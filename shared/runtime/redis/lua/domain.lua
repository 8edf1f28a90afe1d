-- What the scripts of votes, people, sessions and rows share. Each fills `operations`, and ends with
-- `return runOperation()`.
-- KEYS: the start of all the domain's keys
-- ARGV: the operation's name; its parameters, as a JSON object
-- Result: what the operation returns, as JSON. cjson keeps 14 digits of a number, so longer ones go as text.
--@include encode
--@include wrong-type

local base = KEYS[1]
local operations = {}

local function runOperation()
  return cjson.encode((operations[ARGV[1]](cjson.decode(ARGV[2]))))
end

-- `work` counts commands, or their equivalent. This many take a few milliseconds.
local MAX_WORK = 1200
local work = 0

local function call(...)
  work = work + 1
  return redis.call(...)
end

-- Runs a command that gives a list. An empty one becomes nil, since cjson would write it as an object.
local function callForList(...)
  local list = call(...)
  work = work + #list / 2
  return list[1] and list
end

-- Turns field, value, field, value into a table.
local function toMap(list)
  local map = {}
  for i = 1, list and #list or 0, 2 do map[list[i]] = list[i + 1] end
  return map
end

-- Redis does not roll a script back, so a change checks the types of its keys before its first write.
local checked = {}
local function expect(kind, key)
  if checked[key] then return key end
  local found = call('TYPE', key).ok
  if found ~= kind and found ~= 'none' then
    error({ err = 'WRONGTYPE ' .. shownKey(key) .. ' is a ' .. found .. ', not a ' .. kind })
  end
  checked[key] = true
  return key
end

-- Answers as many of the first items as MAX_WORK allows. The caller sends the rest again.
local function eachItem(items, answer)
  local answers = {}
  for i, item in ipairs(items) do
    answers[i] = answer(item) or false
    if work >= MAX_WORK then break end
  end
  return answers
end

-- The same, but an event that meets a key of the wrong type gets that error as its answer, and the others go on.
local function eachEvent(events, apply)
  return eachItem(events, function(event)
    local ok, status = pcall(apply, event)
    if ok then return status end
    local message = type(status) == 'table' and status.err or status
    if not message:find('WRONGTYPE') then error(message, 0) end
    return message
  end)
end
