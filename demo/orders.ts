const DAY = 86_400_000;
const GOODS = {
  'tea-house': {
    'black tea': ['Earl Grey', 'Chai', 'Darjeeling', 'Pu-erh'],
    'green tea': ['Matcha', 'Jasmine tea', 'Oolong'],
    gifts: ['Teapot', 'Tea caddy', 'Sampler'],
  },
  'paper-shop': {
    office: ['Notebook', 'Envelopes', 'Planner', 'Index cards', 'Labels', 'Folder'],
    gifts: ['Sketch pad', 'Gift wrap', 'Postcards'],
  },
  123: {
    kitchen: ['Mug', 'Tea towel', 'Coasters'],
    living: ['Lantern', 'Basket', 'Cushion', 'Doormat'],
    gifts: ['Candle', 'Vase', 'Photo frame'],
  },
  'kyoto-tea': { 'green tea': ['Sencha', 'Gyokuro', 'Hojicha', 'Matcha'] },
};
const VARIANTS = ['small', 'large', 'gift box', 'classic', 'twin pack', 'deluxe'];
const COUNTRIES = ['DE', 'FR', 'NL', 'AT', 'BE', 'IT'];

export const DEMO_SELLERS = {
  'tea-house': { name: 'The Tea House', currency: 'EUR', public: true },
  'paper-shop': { name: 'Paper & Ink', currency: 'EUR', public: true },
  123: { name: 'Hearth and Home', currency: 'EUR', public: true },
  'kyoto-tea': { name: 'Kyoto Tea', currency: 'JPY' },
};

export const slug = (name) => name.toLowerCase().replaceAll(' ', '-');

/** Every good is a parent in a category, and each of its variants a product. */
export function productsOf(sellerId) {
  const goods = Object.entries(GOODS[sellerId]).flatMap(([category, names]) =>
    names.map((name) => ({ name, category })),
  );
  return VARIANTS.flatMap((variant) => goods.map((good) => ({ good, variant }))).map(
    ({ good, variant }, n) => ({
      productId: `sku-${100 + n}`,
      name: `${good.name}, ${variant}`,
      price: 349 + 150 * (n % 13),
      good,
    }),
  );
}

/** The details of the products and their parents, with addresses in the storefront at `shop`. */
export function demoCatalogue(shop) {
  return Object.keys(GOODS).flatMap((sellerId) =>
    productsOf(sellerId).flatMap(({ productId, name, good }) => {
      const [parentId, categories] = [slug(good.name), [good.category]];
      const details = {
        type: 'product.set',
        sellerId,
        url: `${shop}/#${parentId}`,
        imageUrl: `${shop}/${parentId}.svg`,
      };
      return [
        { ...details, productId, name, parentId, categories },
        { ...details, productId: parentId, name: good.name },
      ];
    }),
  );
}

/** Sixty days of past orders on the first tick; then new orders, with some repeats, refunds and delistings. */
export function orderTraffic(random) {
  const { int, pick, chance, logUniform } = random;
  const sellers = Object.keys(GOODS);
  const products = Object.fromEntries(sellers.map((sellerId) => [sellerId, productsOf(sellerId)]));
  let orders = 0;

  function purchase(time) {
    const sellerId = pick(sellers);
    const goods = products[sellerId];
    const country = logUniform(COUNTRIES.length);
    // Tastes drift from day to day and differ by country, so that the rankings move and the filters matter.
    const shift = pick([0, 0, 0, 3 * country, Math.floor(time / (3 * DAY))]);
    const first = 7 * (logUniform(goods.length) + shift);
    // A few others often go with each product.
    const lines = Array.from({ length: int(1, 3) }, (_, index) => {
      const { productId, name, price } = goods[(first + index * (3 + logUniform(12))) % goods.length];
      const quantity = int(1, 3);
      return { productId, name, quantity, amount: quantity * price };
    });
    return {
      type: 'purchase',
      sellerId,
      orderId: `${++orders}`,
      occurredAt: new Date(time).toISOString(),
      attributes: { country: COUNTRIES[country], channel: pick(['web', 'web', 'app']) },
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
