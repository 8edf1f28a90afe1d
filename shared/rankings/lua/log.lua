-- The log of a seller's latest changes, from which all that is derived catches up. It is kept only while something
-- follows it: a view, or the market, which keeps the second of a recent look in `watched` in :meta. `logged` there
-- counts the entries ever added, and a follower's position is such a count.
--   "<day> <units> <revenue> <product>"   this was added to the product's day
--   "0 0 0 <product>"                     something else about the product changed: look at it again

local LOG_ENTRIES = 20000

local function lookAgain(product)
  return '0 0 0 ' .. product
end

local function appendLog(base, entries)
  if #entries == 0 then return end
  if redis.call('RPUSH', base .. ':log', unpack(entries)) > LOG_ENTRIES then
    redis.call('LTRIM', base .. ':log', -LOG_ENTRIES, -1)
  end
  redis.call('HINCRBY', base .. ':meta', 'logged', #entries)
end

-- For a change that no entry describes. Every follower starts afresh.
local function breakLog(base)
  redis.call('UNLINK', base .. ':log')
  redis.call('HINCRBY', base .. ':meta', 'logged', 1)
end

-- Up to `most` of the entries after a position; nil if the log does not reach back to it.
local function readLog(base, logged, position, most)
  local behind = logged - position
  if behind == 0 then return {} end
  if behind < 0 or behind > redis.call('LLEN', base .. ':log') then return nil end
  return redis.call('LRANGE', base .. ':log', -behind, math.min(most - behind, 0) - 1)
end
