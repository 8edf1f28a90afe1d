#!lua flags=no-writes
-- One step of reading some keys, for ../pieces.ts.
-- KEYS: the first of them
-- ARGV: the cursor within the first; then each one's name and key
-- Result: how many have been read to their end; the cursor within the next; JSON pieces, or '' if there are none
--@include ../../redis/lua/scan

local SCANS = { hash = 'HSCAN', set = 'SSCAN', zset = 'ZSCAN' }
local MEMBERS_PER_SCAN, VALUES_PER_STEP, BYTES_PER_STEP = 300, 1500, 200000

local cursor, done, pieces, count, bytes = ARGV[1], 0, {}, 0, 0
while 2 * done + 1 < #ARGV and count < VALUES_PER_STEP and bytes < BYTES_PER_STEP do
  local name, key = ARGV[2 * done + 2], ARGV[2 * done + 3]
  local kind, values = redis.call('TYPE', key).ok, {}
  if kind == 'none' then
    cursor = '0'
  elseif SCANS[kind] then
    cursor, values = scan(SCANS[kind], key, cursor, MEMBERS_PER_SCAN)
  else
    return redis.error_reply('WRONGTYPE ' .. key .. ' is a ' .. kind)
  end
  if #values > 0 then pieces[#pieces + 1] = { name = name, type = kind, values = values } end
  for i = 1, #values do bytes = bytes + #values[i] end
  count = count + #values + 4
  if cursor == '0' then done = done + 1 end
end
return { done, cursor, #pieces > 0 and cjson.encode(pieces) or '' }
