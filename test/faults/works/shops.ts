import { delistJobs, purchaseJobs } from '../../../shared/rankings/jobs.js';
import { writeConnection } from '../../../shared/shops/connect.js';
import { change, progressOf, readFields, set } from '../../../shared/shops/connection.js';
import { DatabaseSource } from '../../../shared/shops/database/source.js';
import { takeSourceTurn, takeTurn } from '../../../shared/shops/reader/schedule.js';
import { shopSettings } from '../../../shared/shops/schemas.js';
import { KEYS, line, standIn } from '../../shops/stand-in.js';
import { startPostgres } from '../../support/postgres.js';
import { type Stage, times, type Work } from './stage.js';

/** One whole turn of the reader, begun again after each outage, as the `shop` process does. */
function turn({ context, client }: Stage) {
  const send = (events) => client.send(events);
  const { signal } = new AbortController();
  return context.outage.outlast(() => context.store.use(() => takeTurn(context, 's', send, signal)));
}

async function compare(stage: Stage, shop) {
  // Each queue is worked off in its order, so these are applied last.
  const last = { sellerId: 'last', orderId: 'o', productId: 'p' };
  await stage.apply(
    ['cancel', 'delist'].map((type) => ({ type, ...last })),
    [purchaseJobs, delistJobs],
  );
  const sold = [...shop.orders.values()].filter(({ status }) => status === 'processing');
  const units = sold.reduce((sum, { line_items }) => sum + line_items[0].quantity, 0);
  const { items } = await stage.client.top('s');
  stage.same(
    'figures',
    items.map(({ name, units, revenue }) => [name, units, revenue]),
    [['Tea', units, 250 * sold.length]],
  );
  stage.same('state', (await stage.client.shops.get('s')).state, 'ok');
}

function withShop(work): Work {
  return async (stage) => {
    const shop = await standIn();
    try {
      shop.product(1, { name: 'Tea' });
      times(250, (n) => shop.order(1 + n, { line_items: [line(1, 1 + n, '2.50')] }));
      await stage.client.setTimeZone('s', 'UTC');
      const { store, config } = stage.context;
      config.SECRET_KEY = 'k'.repeat(32);
      const settings = shopSettings.parse({ platform: 'woocommerce', url: shop.url, ...KEYS });
      await writeConnection(store, 's', settings, Date.now(), config.SECRET_KEY);
      await work(stage, shop);
      await compare(stage, shop);
    } finally {
      await shop.stop();
    }
  };
}

export const loadShopHistory = withShop((stage: Stage) => stage.interrupted(() => turn(stage)));

export const pollShop = withShop(async (stage: Stage, shop) => {
  await turn(stage);
  for (const id of shop.orders.keys())
    shop.order(id, { status: ['processing', 'trash', 'refunded'][id % 3], line_items: [line(1, 7, '2.50')] });
  // The next poll is due at once, and the one after it is not.
  const { config, store } = stage.context;
  config.SHOP_POLL = 3_600_000;
  const progress = progressOf(await readFields(store, 's'));
  progress.polled.startedAt = 0;
  await change(store, 's', [set({ progress: JSON.stringify(progress) })]);
  await stage.interrupted(() => turn(stage));
});

/** The database's history, and then the reread that cancels what is gone from it. */
export const readDatabase: Work = async (stage) => {
  const [{ context, client }, postgres] = [stage, await startPostgres()];
  const source = new DatabaseSource({ ...context.config, ORDER_SOURCE: postgres.url });
  const { signal } = new AbortController();
  const send = (events) => client.send(events);
  async function readAll(expected) {
    await stage.interrupted(() =>
      context.outage.outlast(() => context.store.use(() => takeSourceTurn(context, source, send, signal))),
    );
    await stage.apply([{ type: 'cancel', sellerId: 'last', orderId: 'o' }]);
    const units = await Promise.all([0, 1].map(async (id) => (await client.top(id)).items[0]?.units));
    stage.same('units', units, expected);
  }
  try {
    await postgres.sql(`CREATE TABLE ordertally_lines AS SELECT n % 2 AS seller_id, n AS order_id, 1 AS product_id, 1 AS quantity,
      100 AS amount, now() - interval '1 day' AS placed_at, now() - interval '1 day' AS updated_at FROM generate_series(1, 4500) n`);
    await readAll([2250, 2250]);
    await postgres.sql('DELETE FROM ordertally_lines WHERE order_id > 4400');
    await client.source.forget();
    await readAll([2200, 2200]);
  } finally {
    await source.close();
    await postgres.stop();
  }
};
