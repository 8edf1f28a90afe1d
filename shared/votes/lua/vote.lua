-- Casts votes.
--
-- KEYS: the id counter
-- ARGV: JSON [{ id, user, stamp }]
-- Result: for each of the first events: changed, recorded (the latest, but the counts are as before), repeat,
--   missing (no such article), expired or closed
--@include article
--@include ballots

return eachEvent(ARGV[1], function(article, vote)
  if not article.at then return 'missing' end
  article.open = article.open or hasVoterRecords(article)
  if not article.open then return 'expired' end
  if not isInTime(article, vote.stamp) then return 'closed' end

  local counted, stamps = parseBallot(call('HGET', article.ballots, vote.user))
  local place = 1
  while stamps[place] and stamps[place] > vote.stamp do place = place + 1 end
  if stamps[place] == vote.stamp then return 'repeat' end

  table.insert(stamps, place, vote.stamp)
  if settle(article, vote.user, counted, stamps) then return 'changed' end
  return place == 1 and 'recorded' or 'repeat'
end)
