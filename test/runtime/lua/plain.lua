-- Counts in KEYS[1].
if ARGV[1] == 'fail' then redis.call('NOSUCH') end
return redis.call('INCR', KEYS[1])
