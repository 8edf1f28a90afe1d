-- The keys of the row cache. Times are in seconds.
--@include ../../runtime/redis/lua/domain

-- Every script checks these types before it writes anything.
local schedule = expect('zset', base .. 'schedule:') --     row -> when it is next due
local delays = expect('zset', base .. 'delay:') --          row -> seconds between loads
local leases = expect('hash', base .. 'rows:leases') --     row being loaded -> "<expiry> <token>"
local stamps = expect('hash', base .. 'rows:stamps') --     row -> "<occurredAt> <delay>" of its latest event
local uncached = expect('zset', base .. 'rows:uncached') -- uncached row -> when its stamp may be forgotten
local retries = expect('zset', base .. 'rows:retries') --   row whose last load failed -> when to try again
local alone = expect('zset', base .. 'rows:alone') --       row to ask for by itself -> when it was due
local slow = expect('zset', base .. 'rows:slow') --         slow row -> when it is due; +inf if `schedule:` has its due time

-- The lists in which a row may wait for its next load.
local LISTS = { schedule = schedule, retries = retries, alone = alone, slow = slow }

-- string: the row's JSON
local function valueKey(row)
  return base .. 'inv:' .. encodeId(row)
end
