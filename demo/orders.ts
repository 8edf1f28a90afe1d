const DAY = 86_400_000;
const GOODS = {
  'tea-house': [
    'Green tea',
    'Oolong',
    'Earl Grey',
    'Chai',
    'Rooibos',
    'Matcha',
    'Jasmine tea',
    'Darjeeling',
    'Mint tea',
    'Pu-erh',
  ],
  'paper-shop': [
    'Notebook',
    'Sketch pad',
    'Envelopes',
    'Planner',
    'Index cards',
    'Gift wrap',
    'Postcards',
    'Labels',
    'Folder',
  ],
  123: [
    'Candle',
    'Mug',
    'Tea towel',
    'Lantern',
    'Vase',
    'Coasters',
    'Basket',
    'Photo frame',
    'Cushion',
    'Doormat',
  ],
};
const VARIANTS = ['small', 'large', 'gift box', 'classic', 'twin pack', 'deluxe'];

export const DEMO_SELLERS = Object.keys(GOODS);

/** Sixty days of past orders on the first tick; then new orders, with some repeats, refunds and delistings. */
export function orderTraffic(random) {
  const { int, pick, chance, logUniform } = random;
  let orders = 0;

  function line(sellerId, time) {
    const goods = GOODS[sellerId];
    const count = goods.length * VARIANTS.length;
    // Tastes drift from week to week, so that products move in the rankings.
    const n = (7 * (logUniform(count) + (chance(0.3) ? Math.floor(time / (7 * DAY)) : 0))) % count;
    const quantity = int(1, 3);
    const name = `${goods[n % goods.length]}, ${VARIANTS[Math.floor(n / goods.length)]}`;
    return { productId: `sku-${100 + n}`, name, quantity, amount: quantity * (349 + 150 * (n % 13)) };
  }

  function purchase(time) {
    const sellerId = pick(DEMO_SELLERS);
    const lines = Array.from({ length: int(1, 3) }, () => line(sellerId, time));
    return {
      type: 'purchase',
      sellerId,
      orderId: `${++orders}`,
      occurredAt: new Date(time).toISOString(),
      lines,
    };
  }

  return () => {
    if (orders === 0) return Array.from({ length: 15_000 }, () => purchase(Date.now() - int(0, 60 * DAY)));
    const order = purchase(Date.now());
    const { sellerId, orderId, lines } = order;
    const [{ productId }] = lines;
    return [
      order,
      chance(0.05) && order,
      chance(0.03) && {
        type: 'refund',
        sellerId,
        orderId,
        refundId: '1',
        lines: [{ productId, quantity: 1 }],
      },
      chance(0.01) && { type: 'cancel', sellerId, orderId },
      chance(0.05) && { type: pick(['delist', 'relist']), sellerId, productId: 'sku-159' },
    ].filter(Boolean);
  };
}
