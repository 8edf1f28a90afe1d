-- Extends the locks from take-jobs.lua that are still held.
--
-- KEYS: the locks
-- ARGV: lock token; lock milliseconds
local token, lockMs = unpack(ARGV)

for _, lock in ipairs(KEYS) do
  if redis.call('GET', lock) == token then redis.call('PEXPIRE', lock, lockMs) end
end
