#!lua flags=allow-oom
if ARGV[1] == 'fail' then redis.call('NOSUCH') end
return redis.call('INCR', KEYS[1])
