export const NOON = '2024-07-01T12:00:00Z';

/** `{ A: 2, B: [1, 299] }`: a quantity, or a quantity and an amount. */
export const lines = (products) =>
  Object.entries(products).map(([productId, value]) => {
    const [quantity, amount] = [value].flat();
    return { productId, quantity, amount };
  });

const base = { sellerId: 's', occurredAt: NOON };

export const purchase = (orderId, products, more = {}) => ({
  type: 'purchase',
  ...base,
  orderId,
  lines: lines(products),
  ...more,
});
export const credit = (creditId, products, more = {}) => ({
  type: 'credit',
  ...base,
  creditId,
  lines: lines(products),
  ...more,
});
export const refund = (orderId, refundId, products, more = {}) => ({
  type: 'refund',
  ...base,
  orderId,
  refundId,
  lines: lines(products),
  ...more,
});
export const cancel = (orderId, more = {}) => ({ type: 'cancel', ...base, orderId, ...more });
export const delist = (productId, more = {}) => ({ type: 'delist', sellerId: 's', productId, ...more });
export const relist = (productId, more = {}) => ({ type: 'relist', sellerId: 's', productId, ...more });
export const entry = (productId, more = {}) => ({ type: 'product.set', ...base, productId, ...more });
