-- Adds entries to a queue's two logs of reports. A log is two hashes: when the newer is full or has been open for the
-- time to keep, it replaces the older. So an entry lasts that long, unless a whole hash fills up after it.
--
-- KEYS: the newer and older proofs; the newer and older remarks
-- ARGV: milliseconds to keep; bytes in a full hash; JSON [job id, proof, ...]; JSON [job id, remarks, ...]
local keepMs, fullBytes = tonumber(ARGV[1]), tonumber(ARGV[2])
local ENTRY_BYTES, VALUES_PER_CALL = 64, 1000

local function add(newer, older, json)
  local entries = cjson.decode(json)
  if #entries == 0 then return end
  for from = 1, #entries, VALUES_PER_CALL do
    redis.call('HSET', newer, unpack(entries, from, math.min(#entries, from + VALUES_PER_CALL - 1)))
  end
  -- No job has the empty id.
  local bytes = redis.call('HINCRBY', newer, '', #json + ENTRY_BYTES * #entries / 2)
  local leftMs = redis.call('PTTL', newer)
  if bytes >= fullBytes or (leftMs >= 0 and leftMs < keepMs) then
    redis.call('UNLINK', older)
    redis.call('RENAME', newer, older)
    redis.call('PEXPIRE', older, keepMs)
  elseif leftMs < 0 then
    redis.call('PEXPIRE', newer, 2 * keepMs)
  end
end

add(KEYS[1], KEYS[2], ARGV[3])
add(KEYS[3], KEYS[4], ARGV[4])
