// The events behind the fixture, and the questions asked of it.

const at = (day: string, time = '12:00') => `${day}T${time}:00Z`;
const lines = (sold) =>
  Object.entries(sold).map(([productId, [quantity, amount, name]]) => ({
    productId,
    quantity,
    amount,
    name,
  }));
const event = (type, day, fields) => ({ type, occurredAt: day.length > 10 ? day : at(day), ...fields });

export const purchase = (orderId, day, sold, more = {}) =>
  event('purchase', day, { sellerId: 'shop', orderId, lines: lines(sold), ...more });
const refund = (orderId, refundId, sold) =>
  event('refund', '2024-07-09', { sellerId: 'shop', orderId, refundId, lines: lines(sold) });
const credit = (creditId, day, sold) =>
  event('credit', day, { sellerId: 'shop', creditId, lines: lines(sold) });
const cancel = (orderId) => event('cancel', '2024-07-09', { sellerId: 'shop', orderId });
const listing = (type, productId, day) => event(type, day, { sellerId: 'shop', productId });
const post = (articleId, day, groups) =>
  event('article.post', day, { articleId, user: 'ann', title: `Über ${articleId}`, link: '/a', groups });
const vote = (articleId, user, direction, day = '2024-07-09') =>
  event('vote', day, { articleId, user, direction });
const touch = (token, time, fields) => event('session.touch', at('2024-07-10', time), { token, ...fields });
const cart = (item, count, time) => event('cart.set', at('2024-07-10', time), { token: 't:1', item, count });
const row = (rowId, delay, time = '08:00') => event('row.schedule', at('2024-07-10', time), { rowId, delay });

export const TODAY = at('2024-07-10');
/** An id with every character that keys escape. */
export const ODD = 'a:{b}%é';

/** By when they arrived. Retention then drops the first day's boards, and seals both days. */
export const OLD_ORDERS = {
  [at('2023-01-05')]: [purchase('dropped', '2023-01-05', { tea: [7, 700], mug: [1, 900] })],
  [at('2024-03-01')]: [purchase('sealed', '2024-03-01', { tea: [2, 200], pot: [4, 8000] })],
};

export const ORDERS = [
  purchase('plain', '2024-07-08', { tea: [3, 1000, 'Grüner Tee'], mug: [3, 2700, 'Mug'] }),
  purchase('refunded', '2024-07-08', { pot: [3, 1000], spoon: [5] }),
  refund('refunded', 'priced', { pot: [1, 400] }),
  refund('refunded', 'unpriced', { pot: [1], spoon: [1] }),
  purchase('edited', '2024-07-07', { mug: [9, 900] }),
  purchase('edited', '2024-07-09', { mug: [1, 100], hidden: [6, 60] }, { revision: 2 }),
  purchase('cancelled', '2024-07-09', { tea: [50, 5000] }),
  cancel('cancelled'),
  purchase('conflict', '2024-07-09', { tea: [1, 100] }),
  purchase('conflict', '2024-07-09', { tea: [2, 200] }),
  purchase('%c:odd', '2024-07-09', { [ODD]: [1e7, 1e12] }),
  credit('credit', '2024-07-09', { mug: [1, 900], unsold: [2, 50] }),
  refund('early-refund', 'first', { tea: [1, 100] }),
  cancel('early-cancel'),
  listing('delist', 'hidden', '2024-07-09'),
  listing('delist', 'mug', '2024-07-08'),
  listing('relist', 'mug', '2024-07-09'),
  purchase('abroad', at('2024-07-08', '20:00'), { tea: [1, 500] }, { sellerId: ODD }),
];

export const VIEWS = [
  { period: '2024-07' },
  { period: '2024-07', by: 'revenue', includeDelisted: true },
  { period: 'all', by: 'revenue', includeDelisted: true },
];

/** Applied after the views are built, which leaves products pending in them. */
export const LATER_ORDERS = [
  purchase('later', '2024-07-09', { tea: [1, 100], lid: [2, 30] }),
  listing('delist', 'spoon', '2024-07-09'),
];

export const VOTES = [
  post('first', '2024-07-07', ['tea', ODD]),
  post(ODD, '2024-07-08', ['tea']),
  vote('first', 'bob', 'up'),
  vote('first', 'cy', 'down'),
  vote(ODD, 'bob', 'up', '2024-07-08'),
  vote(ODD, 'bob', 'none'),
  event('article.group', '2024-07-09', { articleId: 'first', add: ['news'], remove: [ODD] }),
];

export const SESSIONS = [
  touch('t:1', '09:00', { user: 'ann', item: 'tea' }),
  touch('t:1', '09:01', { item: 'mug' }),
  cart('tea', 2, '09:02'),
  cart('mug', 0, '09:03'),
  touch('guest', '09:04', { item: 'tea' }),
  touch('gone', '09:05', { user: 'bob' }),
  event('session.logout', at('2024-07-10', '09:06'), { token: 'gone' }),
];

/** Applied in the middle of a rescaling. */
export const LATER_VIEW = touch('guest', '09:07', { item: 'pot' });

export const ROWS = [row(ODD, 3600), row('broken', 3600), row('uncached', 3600), row('uncached', 0, '08:01')];

/** Left waiting. Most meet something stored: a repeat, an older change, or the other half of an order. */
export const QUEUED = [
  ...ORDERS,
  purchase('early-refund', '2024-07-09', { tea: [4, 400] }),
  purchase('early-cancel', '2024-07-09', { tea: [40, 4000] }),
  purchase('plain', '2024-07-08', { tea: [5, 1500] }, { revision: 1 }),
  refund('refunded', 'last', { pot: [1] }),
  listing('relist', 'hidden', '2024-07-08'),
  listing('relist', 'spoon', '2024-07-10'),
  ...VOTES,
  vote('first', 'bob', 'down', '2024-07-10'),
  vote(ODD, 'dee', 'up'),
  cart('mug', 5, '09:02'),
  cart('pot', 1, '10:00'),
  touch('gone', '10:00', { item: 'tea' }),
  touch('guest', '10:01', { item: 'mug' }),
  row('queued', 3600),
  row('uncached', 3600),
];

const PERIODS = ['all', '2023-01-05', '2024-03-01', '2024-07-09', '2024-07', '2024-01-01..2024-07-08'];
const each = (call, ...argLists) => argLists.map((args) => ({ call, args }));
const ORDER_IDS = [...new Set(ORDERS.flatMap(({ orderId }) => orderId ?? []))];

/** None of these depends on the day on which it is asked. */
export const QUESTIONS = [
  ...each('sellers', []),
  ...each('seller', ['shop'], [ODD], ['unopened']),
  ...PERIODS.flatMap((period) =>
    each('top', ['shop', { period }], ['shop', { period, by: 'revenue', includeDelisted: true }]),
  ),
  ...each('top', ['shop', { period: '2024-07-09', compare: true }], [ODD, { period: '2024-07-09' }]),
  ...each('product', ['shop', 'tea', { period: '2024-07-06..2024-07-10' }]),
  ...each('product', ['shop', 'hidden', { period: '2024-07-09' }]),
  ...each('order', ...[...ORDER_IDS, 'sealed', 'delayed', 'undated'].map((id) => ['shop', id])),
  ...each('votes.get', ['first'], [ODD], ['1']),
  ...each('votes.list', [], [{ order: 'time', group: 'tea' }], [{ group: 'news' }], [{ group: ODD }]),
  ...each('sessions.get', ['t:1'], ['guest'], ['gone']),
  ...each('sessions.popular', []),
  ...each('sessions.visitors', [{ day: '2024-07-10' }]),
  ...each('rows.json', [ODD], ['broken'], ['uncached'], ['queued']),
];

const details = (productId, fields) =>
  event('product.set', '2024-07-01', { sellerId: 'shop', productId, ...fields });

/** For the later release, which has totals, a catalogue and timelines. */
export const ADDED = {
  /** An order that outlives the others of its sealed day. */
  oldOrders: { [at('2024-07-01')]: [purchase('kept', '2024-03-01', { tea: [3, 330], lid: [1, 10] })] },
  workers: ['follow'],
  events: [
    details('tea', { name: 'Sencha', categories: ['leaves', ODD], parentId: 'teas' }),
    details('pot', { categories: ['ware'], url: 'https://shop.example/pot' }),
    details('unsold', { name: 'Tray', categories: ['ware'] }),
    event('follow', '2024-07-01', { user: 'bob', target: 'ann' }),
  ],
  queued: [refund('kept', 'late', { tea: [1] }), details('mug', { categories: ['ware'] })],
  questions: [
    ...PERIODS.flatMap((period) => each('summary', ['shop', { period }])),
    ...each('order', ['shop', 'kept']),
    ...each('categories', ['shop']),
    ...each('top', ['shop', { group: 'category' }], ['shop', { period: '2024', category: 'ware' }]),
    ...each('people.timeline', ['bob']),
    ...each('people.followers', ['ann']),
  ],
};
