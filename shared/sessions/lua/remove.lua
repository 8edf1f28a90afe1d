-- Removes sessions with all that they own. Needs `keys`.
local function removeSessions(tokens)
  local keys = {}
  for _, token in ipairs(tokens) do
    -- Another program may put an empty token in `recent:`, and its views would be `viewed:` itself.
    if token ~= '' then
      local n = #keys
      keys[n + 1], keys[n + 2], keys[n + 3] = ownKeys(token)
    end
  end
  -- These fail on a key of the wrong type before anything is removed.
  redis.call('HLEN', logins)
  redis.call('HLEN', loginTimes)

  redis.call('ZREM', recent, unpack(tokens))
  redis.call('HDEL', logins, unpack(tokens))
  redis.call('HDEL', loginTimes, unpack(tokens))
  if #keys > 0 then redis.call('UNLINK', unpack(keys)) end
end
