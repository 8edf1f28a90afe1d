import type { seeded } from '../support/random.js';

type Random = ReturnType<typeof seeded>;

const DAY_MS = 86_400_000;
const REPEATS = 0.05;
/** How far back a repeat, an edit or a vote reaches. Near neighbours race each other across workers. */
const RECENT = 20_000;

const ORDER_DAYS = 5;
const PEOPLE = 150;

/**
 * An endless stream of every kind of event, 5% of them repeats. Votes and carts spread over many users and
 * items, so that most events decide some value and losing one shows.
 */
export function workload(random: Random, sellers: number, now: number, firstId = 0) {
  const orders = [];
  const articles = [];
  const history = [];
  let serial = firstId;

  const recent = (items) => items[items.length - 1 - random.logUniform(Math.min(items.length, RECENT))];
  const within = (days: number) => new Date(now - random.int(0, days * DAY_MS)).toISOString();
  const seller = () => `s${random.int(1, sellers)}`;
  const person = () => `u${random.int(1, PEOPLE)}`;
  const product = () => `p${random.logUniform(300)}`;
  const lines = () =>
    Array.from({ length: 1 + random.logUniform(3) }, () => ({
      productId: product(),
      quantity: random.int(1, 5),
      amount: random.int(100, 9999),
    }));
  const remember = (items, event) => {
    if (items.push(event) > 2 * RECENT) items.splice(0, RECENT);
    return event;
  };

  function purchase() {
    const order = { sellerId: seller(), orderId: `o${serial++}`, occurredAt: within(ORDER_DAYS) };
    return remember(orders, { type: 'purchase', ...order, lines: lines() });
  }

  function orderEvent() {
    const roll = random.next();
    if (roll < 0.86 || orders.length === 0) return purchase();
    const order = recent(orders);
    const { sellerId, orderId, occurredAt } = order;
    if (roll < 0.9) return { ...order, revision: ++serial, lines: lines() };
    if (roll < 0.95) {
      const line = { productId: order.lines[0].productId, quantity: random.int(1, 3) };
      // A few ids for each order, or a popular one would pass its limit of refunds.
      return {
        type: 'refund',
        sellerId,
        orderId,
        occurredAt,
        refundId: `r${random.int(1, 9)}`,
        lines: [line],
      };
    }
    if (roll < 0.97) return { type: 'cancel', sellerId, orderId, occurredAt };
    if (roll < 0.99)
      return { type: 'credit', sellerId, creditId: `c${serial++}`, occurredAt, lines: lines() };
    const type = random.chance(0.4) ? 'delist' : 'relist';
    return { type, sellerId, productId: product(), occurredAt: within(1) };
  }

  function voteEvent() {
    const user = `u${random.int(1, 5000)}`;
    if (articles.length === 0 || random.chance(0.01)) {
      const occurredAt = new Date(now - 2 * DAY_MS).toISOString();
      const article = { articleId: `a${serial++}`, title: 'News', link: 'https://example.com/' };
      return remember(articles, { type: 'article.post', ...article, user: person(), occurredAt });
    }
    if (random.chance(0.002))
      return { type: 'article.remove', articleId: recent(articles).articleId, occurredAt: within(1) };
    const direction = random.pick(['up', 'up', 'up', 'down', 'none']);
    return { type: 'vote', articleId: recent(articles).articleId, user, direction, occurredAt: within(1) };
  }

  function peopleEvent() {
    const [user, target, occurredAt] = [person(), person(), within(1)];
    if (user === target || random.chance(0.05))
      return { type: 'user.set', user, name: product(), tags: [product(), product()], occurredAt };
    return { type: random.chance(0.7) ? 'follow' : 'unfollow', user, target, occurredAt };
  }

  function sessionEvent() {
    const session = { token: `t${Math.floor(serial / 200) + random.int(0, 50)}`, occurredAt: within(1) };
    const roll = random.next();
    if (roll < 0.002) return { type: 'session.logout', ...session };
    if (roll < 0.2) return { type: 'session.touch', ...session, item: product() };
    return { type: 'cart.set', ...session, item: `p${random.int(1, 100)}`, count: random.int(0, 9) };
  }

  return () => {
    if (history.length > 0 && random.chance(REPEATS)) return recent(history);
    const roll = random.next();
    const next =
      roll < 0.64 ? orderEvent : roll < 0.78 ? voteEvent : roll < 0.87 ? peopleEvent : sessionEvent;
    return remember(history, next());
  };
}
