-- Removes articles for good, posted or not.
--
-- KEYS: the id counter
-- ARGV: JSON [{ id }]
-- Result: for each of the first events: changed, or removed (it already was)
--@include article
--@include bylines
--@include groups

return eachEvent(ARGV[1], function(article)
  expectGroups(article, '')
  expect('zset', orderKey('time'))
  local removed = expect('zset', base .. 'removed:')

  moveToGroups(article, '')
  dropByline(article.member)
  call('ZREM', orderKey('score'), article.member)
  call('ZREM', orderKey('time'), article.member)
  call('UNLINK', article.key, article.posted, article.grouped, article.recounted, article.ballots, article.voted)
  call('HSET', article.posted, 'removed', 1)
  call('ZADD', removed, 0, article.id)
  article.removed = true
  return 'changed'
end)
