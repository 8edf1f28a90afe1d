import { createHash } from 'node:crypto';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Registry } from 'prom-client';
import { onTestFinished } from 'vitest';
import { PARTS } from '../../../shared/operations/backup/export.js';
import { followJobs } from '../../../shared/people/jobs.js';
import { delistJobs, purchaseJobs } from '../../../shared/rankings/jobs.js';
import { scheduleRows } from '../../../shared/rows/write.js';
import { sessionJobs } from '../../../shared/sessions/jobs.js';
import { change } from '../../../shared/shops/connection.js';
import { voteJobs } from '../../../shared/votes/jobs.js';
import { PROCESSES } from '../../../workers/index.js';
import { KEY_TYPES } from '../../release/fixture.js';
import { LATER_ORDERS, ORDERS } from '../../release/history.js';
import { tempFolder } from '../../support/servers.js';

export const SAMPLE = fileURLToPath(new URL('../../fixtures/export-1.gz', import.meta.url));

export const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));

export function tempFile() {
  const folder = tempFolder();
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, 'export.gz');
}

export const linesOf = (file) => gunzipSync(readFileSync(file)).toString().trimEnd().split('\n');

/** Writes the lines with the checksum that fits them. */
export function writeLines(file, lines) {
  const text = `${lines.join('\n')}\n`;
  const sha256 = createHash('sha256').update(text).digest('hex');
  writeFileSync(file, gzipSync(`${text}${JSON.stringify({ sha256 })}\n`));
}

export const sale = (sellerId, n) => ({
  type: 'purchase',
  sellerId,
  orderId: `o${n}`,
  occurredAt: `2024-07-0${1 + (n % 9)}T12:00:00Z`,
  lines: [{ productId: `p${n % 700}`, quantity: 1 + (n % 3), amount: 100 + n }],
});

const occurredAt = new Date(Date.now() - 60_000).toISOString();
const recent = (events) => events.map((event) => ({ ...event, occurredAt }));

/** Something of every kind, with keys that take several steps to read. */
export const EVENTS = [
  ...ORDERS,
  ...LATER_ORDERS,
  ...times(3000, (n) => sale('large', n)),
  {
    ...sale('shop', 'de'),
    occurredAt: '2024-07-01T12:00:00Z',
    attributes: { country: 'DE' },
    lines: [{ productId: 'tea', quantity: 1 }],
  },
  ...recent([
    { type: 'product.set', sellerId: 'shop', productId: 'tea', name: 'Tea\u2028"é"', categories: ['drinks'] },
    ...['a:{1}', 'busy'].map((articleId) => ({
      type: 'article.post',
      articleId,
      user: 'ann',
      title: 'T',
      link: '/t',
      groups: ['g:1'],
    })),
    { type: 'article.remove', articleId: 'spam:1' },
    { type: 'article.group', articleId: 'busy', add: ['news'], remove: ['g:1'] },
    { type: 'vote', articleId: 'a:{1}', user: '__proto__', direction: 'down' },
    ...times(700, (n) => ({
      type: 'vote',
      articleId: 'busy',
      user: `u${n}`,
      direction: ['up', 'down', 'none'][n % 3],
    })),
    { type: 'user.set', user: 'ann', name: 'Ann', tags: ['tea'] },
    { type: 'follow', user: 'ann', target: 'b:{1}' },
    { type: 'follow', user: 'b:{1}', target: 'ann' },
    { type: 'unfollow', user: 'ann', target: 'cy' },
    { type: 'session.touch', token: 't:1', user: 'ann', item: 'tea' },
    { type: 'cart.set', token: 't:1', item: 'tea', count: 2 },
    { type: 'cart.set', token: 't:1', item: 'mug', count: 0 },
    { type: 'session.logout', token: 'gone' },
  ]),
];

export function startWorkers(fleet) {
  for (const jobs of [purchaseJobs, delistJobs, voteJobs, followJobs, sessionJobs]) fleet.work(jobs);
}

/** Runs one of the fleet's processes inside this one, until the test ends. */
export async function startInProcess(name, context) {
  const service = await (await PROCESSES[name]()).start({ ...context, metrics: new Registry() });
  onTestFinished(() => service.stop());
}

export async function fill(fleet) {
  const { client, store, redis } = fleet;
  startWorkers(fleet);
  await client.setSeller('shop', { name: 'The shop', currency: 'EUR', public: true, inMarket: false });
  await client.setTimeZone('unopened', 'Asia/Tokyo');
  await fleet.apply(EVENTS);
  await client.shops.connect('shop', { platform: 'shopify', secret: 'hook-secret' });
  await change(store, 'shop', [['HSET', 'shop:products', '10', '{"statedAt":0,"variants":{"1":5}}']]);
  await client.votes.post({ user: 'bob', title: 'Numbered', link: '/n' });
  const rows = [60, 0].map((delay) => ({ rowId: `r:${delay}`, delay, occurredAt: 1 }));
  await scheduleRows(store, rows, Date.now());
  await redis.set(`${store.keyspace.group('rows')}inv:r%3A60`, '{"stock":9007199254740993}');
  await client.top('shop', { period: '2024-07' });
}

/** A key's name as it would be with no prefix and no hash tags. `name` has no prefix in front. */
const plainName = (name, prefix) =>
  name.replace(new RegExp(`^\\{${prefix}(.*?)\\}`), '$1').replace(/^\{\w+\}/, '');

const REBUILT =
  /:(log|derived|cached|changes|verifying)(:|$)|^people:restored$|^ordertally:(?!sellers$|shops$|conflicts|unmatched:orders)/;
const LOCAL_FIELDS = ['logged', 'viewedAt', 'changeBytes', 'restoredFrom', 'secrets', 'dueAt'];

/** Zeros that events leave behind and a rebuild does not, and the mark of a seller that has had an event. */
const isLeftOver = (key, field, value) =>
  (/:totals$/.test(key) && value === '0') ||
  (/:meta$/.test(key) && /^(open 1|delisted 0)$/.test(`${field} ${value}`));

/** All that a restore must bring back, by plain name, read without the export's help. */
export async function dump(fleet) {
  const all = {};
  for (const name of await fleet.keys()) {
    const [plain, key] = [plainName(name, fleet.prefix), fleet.prefix + name];
    if (REBUILT.test(plain)) continue;
    const type = await fleet.redis.type(key);
    let value = plain.endsWith(':estimate')
      ? await fleet.redis.pfcount(key)
      : await KEY_TYPES[type].read(fleet.redis, key);
    // A restore takes these times from the sellers' own lists, which were written a moment later.
    if (plain === 'ordertally:unmatched:orders') value = value.map(([, member]) => member).sort();
    if (type === 'set') value.sort();
    if (type === 'hash')
      value = new Map(
        Object.entries(value).filter(
          ([field, text]) => !LOCAL_FIELDS.includes(field) && !isLeftOver(plain, field, text),
        ),
      );
    all[plain] = { value, expiresAt: await fleet.redis.pexpiretime(key) };
  }
  return all;
}

/** What a fleet keeps about itself, which means nothing to another. */
const RUNTIME = /^ordertally:(format|processes|metrics|mark|loss|probe|leader)(:|$)/;

export const isDeclared = (name) =>
  RUNTIME.test(name) || PARTS.some(({ keys }) => keys.exported.test(name) || keys.derived?.test(name));

/** The fleet's keys that no part exports or declares derived. */
export const undeclared = async (fleet) =>
  (await fleet.keys()).map((name) => plainName(name, fleet.prefix)).filter((name) => !isDeclared(name));
