-- To be deleted once no script includes it.
--@include views

local function wipeNewerKeys(base)
  pcall(dropViews, base)
  local removed = 0
  for _, name in ipairs({ 'dropped', 'totals', 'catalogue', 'categories', 'log', 'derived', 'shop', 'shop:products', 'shop:wanted', 'shop:sent' }) do
    removed = removed + redis.call('UNLINK', base .. ':' .. name)
  end
  return removed
end

local function ensureEpoch(base)
  redis.call('HSETNX', base .. ':meta', 'epoch', '1')
end
