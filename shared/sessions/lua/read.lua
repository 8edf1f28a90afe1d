#!lua flags=no-writes
-- Reads sessions, each at one moment, for ../read.ts and ../backup.ts.
--@include keys

-- Gives nil if there is no such session.
function operations.session(params)
  local token = params.token
  local lastSeen, views, cart = call('ZSCORE', recent, token), ownKeys(token)
  if not lastSeen then return nil end
  return {
    lastSeen = lastSeen,
    user = call('HGET', logins, token) or nil,
    views = callForList('ZRANGE', views, 0, -1, 'WITHSCORES'),
    cart = callForList('HGETALL', cart),
  }
end

function operations.export(params)
  return eachItem(params.items, function(token)
    local entry = operations.session({ token = token })
    if not entry then return nil end
    entry.kind, entry.id, entry.namedAt = 'session', token, call('HGET', loginTimes, token) or nil
    entry.cartTimes = callForList('HGETALL', (select(3, ownKeys(token))))
    return entry
  end)
end

return runOperation()
