import Fastify from 'fastify';
import { expect, onTestFinished } from 'vitest';
import { delistJobs, purchaseJobs } from '../../shared/rankings/jobs.js';
import { DatabaseSource } from '../../shared/shops/database/source.js';
import { shopJobs } from '../../shared/shops/jobs.js';
import { hookRoutes } from '../../workers/web/routes/hooks.js';
import { testFleet } from '../support/fleet.js';
import { until } from '../support/until.js';
import { site } from '../workers/web/site.js';
import { delivery } from './delivery.js';
import { KEYS, standIn } from './stand-in.js';

/** The ranking workers and the hooks' routes alone, which cost much less to start than the whole web app. */
async function hooksOnly(settings, { target = 'standalone', idle = false }) {
  const fleet = await testFleet(target, settings);
  if (!idle) for (const jobs of [purchaseJobs, delistJobs]) fleet.work(jobs);
  return { ...fleet, app: Fastify().register(hookRoutes, { ...fleet.context, client: fleet.client }) };
}

export const shopFleet = (settings = {}, options = {}) => shopSite(settings, options, hooksOnly);

/**
 * A site with a `shop` worker, which polls and rereads only if `settings` say so. A setting given as a number is in
 * milliseconds, and may be shorter than an operator could make it.
 */
export async function shopSite(settings = {}, options = {}, start = site) {
  const only = (type) =>
    Object.fromEntries(Object.entries(settings).filter(([, value]) => typeof value === type));
  const fleet = await start({ SHOP_POLL: '1h', SHOP_REREAD: '1d', ...only('string') }, options);
  const { config } = fleet.context;
  Object.assign(config, only('number'));
  const { client, store, app } = fleet;
  const startReader = (send = (events) => client.send(events)) =>
    fleet.work(shopJobs(send, config.ORDER_SOURCE ? new DatabaseSource(config) : undefined));
  const rig = {
    ...fleet,
    startReader,
    reader: startReader(),
    /** Delivers, and expects 200. */
    async deliver(topic, body, more = {}) {
      const answer = await app.inject(
        delivery(topic.includes('/') ? 'shopify' : 'woocommerce', topic, body, more),
      );
      expect(answer.statusCode, answer.body).toBe(200);
    },
    async connectShopify(sellerId = 's', more = {}) {
      await client.setSeller(sellerId, { timeZone: 'UTC', currency: 'EUR' });
      return client.shops.connect(sellerId, { platform: 'shopify', secret: KEYS.secret, ...more });
    },
    /** Connects, and waits for the history. */
    async connectWoo(shop, sellerId = 's', more = {}) {
      await client.setSeller(sellerId, { timeZone: 'UTC' });
      await client.shops.connect(sellerId, { platform: 'woocommerce', url: shop.url, ...KEYS, ...more });
      await rig.wake();
      await until(async () => (await client.shops.get(sellerId)).state === 'ok');
    },
    /** Any job makes the worker look for shops that are due, which an idle one does only once a second. */
    wake: () => client.send({ type: 'shop.read', sellerId: 'nobody' }),
    async drained() {
      for (const name of ['shop', 'purchase', 'delist'])
        await until(async () => (await store.queue(name).getJobCountByTypes('waiting', 'active')) === 0);
    },
    /** Product to units and revenue, for those that have any. */
    async figures(query = { includeDelisted: true }, sellerId = 's') {
      const { items } = await client.top(sellerId, { limit: 1000, ...query });
      const sold = items.filter(({ units, revenue }) => units || revenue);
      return Object.fromEntries(sold.map(({ productId, units, revenue }) => [productId, [units, revenue]]));
    },
    comesTo: (expected, query?, sellerId?) =>
      expect.poll(() => rig.figures(query, sellerId), { timeout: 30_000 }).toEqual(expected),
    failedJobs: (count) =>
      until(async () => {
        const jobs = await store.queue('shop').getFailed();
        return jobs.length >= count && jobs.reverse();
      }),
  };
  return rig;
}

export async function wooShop(certificate?) {
  const shop = await standIn(certificate);
  onTestFinished(shop.stop);
  return shop;
}
