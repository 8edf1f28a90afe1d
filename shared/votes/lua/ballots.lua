-- A user's ballot is text: the direction now counted, then the stamps of the user's votes, latest first.
-- A stamp is 3 x the vote's time, plus 0 for up, 1 for down or 2 for none, so the highest wins, ties included.
-- Superseded votes are kept because an earlier post may yet arrive and move the close to before the latest.

local DIRECTIONS = { [0] = 'up', 'down', 'none' }
local STAMPS_KEPT = 16

local function parseBallot(text)
  local stamps = {}
  if not text then return 'none', stamps end
  for stamp in text:gmatch('%-?%d+') do stamps[#stamps + 1] = tonumber(stamp) end
  return text:match('%a+'), stamps
end

local function isInTime(article, stamp)
  return stamp < 3 * (article.at + WEEK_MS + 1)
end

local function standingVote(article, user, stamps)
  for _, stamp in ipairs(stamps) do
    if isInTime(article, stamp) then return DIRECTIONS[stamp % 3] end
  end
  return user == article.poster and 'up' or 'none'
end

-- Stores a ballot and counts its standing vote in place of `counted`. Tells whether that changed the counts.
local function settle(article, user, counted, stamps)
  local standing = standingVote(article, user, stamps)
  local text = standing
  for i = 1, math.min(#stamps, STAMPS_KEPT) do text = text .. string.format(' %d', stamps[i]) end
  call('HSET', article.ballots, user, text)
  if article.cursor and call('SADD', article.recounted, user) == 1 then
    call('PEXPIREAT', article.recounted, article.expiresAt)
  end
  if standing == counted then return false end

  article.counts[counted] = article.counts[counted] - 1
  article.counts[standing] = article.counts[standing] + 1
  if standing == 'up' then call('SADD', article.voted, user) end
  if counted == 'up' then call('SREM', article.voted, user) end
  article.unsaved = true
  return true
end
