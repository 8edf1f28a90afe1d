#!lua flags=allow-oom
-- One step of forgetting a seller's old orders. Forgetting an order seals its day.
-- KEYS: the seller's meta
-- ARGV: base; the number of buckets; the bucket and scan cursor to start at; the second before which an
--       order's last event must have arrived
-- Result: the bucket and cursor to go on from, and the number of orders forgotten; nothing if the seller is held
--@include ../../../runtime/redis/lua/scan
--@include ../../lua/hold

local meta, base, buckets = KEYS[1], ARGV[1], tonumber(ARGV[2])
local bucket, cursor, cutoff = tonumber(ARGV[3]), ARGV[4], tonumber(ARGV[5])

-- A sealed day would keep an interrupted rezone from ever being finished.
if isHeld(meta) or redis.call('HEXISTS', meta, 'filling') == 1 then return nil end

local STEP = 300
local seen, forgotten = 0, 0

while bucket < buckets and seen < STEP do
  local key = base .. ':orders:' .. bucket
  local entries
  cursor, entries = scan('HSCAN', key, cursor, STEP)
  for i = 1, #entries, 2 do
    local field, arrival, head = entries[i], entries[i + 1]:match('^(%w+) ([^;|]*)')
    if tonumber(arrival, 36) < cutoff then
      if head == '' then
        redis.call('ZREM', base .. ':unmatched', field)
      else
        -- The head without its time and revision: the order's day, and any others that it was dated on.
        for day in head:gsub(',[^,]*,?[^,]*', '', 1):gmatch('[^,]+') do
          if redis.call('SADD', base .. ':sealed', day) == 1 then redis.call('HSET', meta, 'sealed', '1') end
        end
      end
      forgotten = forgotten + redis.call('HDEL', key, field)
    end
  end
  seen = seen + #entries / 2
  if cursor == '0' then bucket = bucket + 1 end
end
return { bucket, cursor, forgotten }
