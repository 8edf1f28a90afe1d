const SHOPPERS = 40;
const ITEMS = 200;

/** Shoppers who arrive as guests, browse, fill a cart, perhaps log in, and then log out or just leave. */
export function sessionTraffic(random) {
  const arrive = () => ({
    token: `demo-${random.int(0, 2 ** 31)}-${random.int(0, 2 ** 31)}`,
    user: undefined,
  });
  const shoppers = Array.from({ length: SHOPPERS }, arrive);

  function step() {
    const at = random.int(0, SHOPPERS - 1);
    const shopper = shoppers[at];
    const { token } = shopper;
    const item = `product_${random.logUniform(ITEMS) + 1}`;
    if (random.chance(0.03)) {
      shoppers[at] = arrive();
      if (shopper.user) return { type: 'session.logout', token };
    }
    if (random.chance(0.2)) return { type: 'cart.set', token, item, count: random.int(0, 3) };
    if (random.chance(0.05)) shopper.user ??= `user_${random.int(1, 500)}`;
    return { type: 'session.touch', token, user: shopper.user, item };
  }

  return () => Array.from({ length: random.int(2, 8) }, step);
}
