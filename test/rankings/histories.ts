export const ZONES = { plain: 'UTC', 'a:{b}%': 'Asia/Kathmandu', 7: 'America/Los_Angeles' };

export const PRODUCTS = ['A', 'B', 'a,b;c|d%', '茶', '😀', '\uffee', 42, '42', 'z'];
/** Around a new year that starts inside an ISO week, and around a change of the clocks in Los Angeles. */
const STARTS = [Date.UTC(2024, 11, 28), Date.UTC(2025, 2, 8)];

/** Events over few orders, products and values, so that edits, ties and repeats collide often. */
export function history(random, size) {
  const { int, pick, chance } = random;
  const maybe = (value) => (chance(0.5) ? value : undefined);
  const time = () =>
    new Date(pick(STARTS) + int(0, 23) * 7 * 3_600_000 + pick([0, 900_000 - 1, 900_000])).toISOString();
  const amount = () => pick([undefined, 0, 100, 100, 999, 1e12 - int(0, 9)]);
  const quantity = () => pick([0, 1, 1, 2, 2, 3, 7, 1e7 - int(0, 9)]);
  const lines = () =>
    Array.from({ length: pick([1, 1, 2, 4]) }, () => ({
      productId: pick(PRODUCTS),
      quantity: quantity(),
      amount: amount(),
    }));

  const events = [];
  while (events.length < size) {
    const sellerId = pick(['plain', 'a:{b}%', 7, '7']);
    const orderId = `${pick(['', '%c'])}${int(1, size / 30)}`;
    const revision = pick([undefined, undefined, 0, 1, 2, -1, 2 ** 53 - 1]);
    const refundId = pick(['r', 'r|;', 1]);
    const choices = [
      [8, () => ({ type: 'purchase', orderId, revision, occurredAt: time(), lines: lines() })],
      [6, () => ({ type: 'refund', orderId, refundId, revision, occurredAt: maybe(time()), lines: lines() })],
      [1, () => ({ type: 'cancel', orderId, revision })],
      [1, () => ({ type: 'credit', creditId: int(1, 5), revision, occurredAt: time(), lines: lines() })],
      [
        1,
        () => ({
          type: pick(['delist', 'relist']),
          productId: pick(PRODUCTS),
          occurredAt: new Date(pick(STARTS)).toISOString(),
        }),
      ],
    ];
    const event = { sellerId, ...pick(choices.flatMap(([weight, make]) => Array(weight).fill(make)))() };
    events.push(event);
    if (event.lines && chance(0.4)) events.push(rival(event, random, time));
  }
  return events;
}

/** The same event with one thing changed, so that each tie-break gets to decide. */
function rival(event, { pick }, time) {
  const changeLine = (change) => ({ lines: [{ ...event.lines[0], ...change }, ...event.lines.slice(1)] });
  const changes = [
    { occurredAt: time() },
    changeLine({ amount: pick([undefined, 0, 500]) }),
    changeLine({ productId: pick(PRODUCTS) }),
  ];
  return { ...event, ...pick(changes) };
}

export const CATEGORIES = ['tea', 'tea/green', 'a:{b}% "c"', '😀', '\uffee', '7'];

/** `product.set` events for the sellers and products of `history`: set and inferred, and often at the same time. */
export function entries({ int, pick, chance }, size) {
  return Array.from({ length: size }, () => ({
    type: 'product.set',
    sellerId: pick(['plain', 'a:{b}%', 7, '7']),
    productId: pick([...PRODUCTS, 'unsold']),
    occurredAt: new Date(pick(STARTS) + int(0, 2)).toISOString(),
    implied: pick([undefined, false, true, true]),
    name: pick([undefined, null, '', 'Apple', 'ａｐｒｉｃｏｔ', 'Z "z"', '😀', '\uffee']),
    parentId: pick([undefined, null, 'A', 42, 'unsold', 'family "x"']),
    categories: chance(0.2) ? undefined : Array.from({ length: int(0, 3) }, () => pick([...CATEGORIES, 7])),
    url: pick([undefined, 'https://shop.example/a']),
    imageUrl: pick([undefined, 'http://shop.example/a.jpg?size=2']),
  }));
}
