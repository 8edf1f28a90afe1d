import { z } from 'zod';
import { readSeller } from '../rankings/sellers/settings.js';
import type { BackupPart, Selection } from '../runtime/backup/part.js';
import { id } from '../runtime/events/fields.js';
import { scanPairs } from '../runtime/redis/scan.js';
import type { Store } from '../runtime/redis/store.js';
import { writeConnection } from './connect.js';
import { type Command, change, keysOf, readFields, shopsKey } from './connection.js';
import { openSettings } from './schemas.js';

const digits = z.string().regex(/^\d+$/);

/** The fields that are exported. A reader's progress is not, so a restored shop's history is read again. */
const state = z
  .object({
    lastDeliveryAt: digits,
    lastPollAt: digits,
    eraseAskedAt: digits,
    skippedSealed: digits,
    skippedDeletions: digits,
    clock: digits,
  })
  .partial();

const entry = z.union([
  z.object({ id, settings: openSettings, connectedAt: z.int(), state }),
  z.object({ id, products: z.record(z.string(), z.string()) }),
]);

const chosen = async (store: Store, { sellerId }: Selection): Promise<string[]> =>
  sellerId === undefined ? store.read(() => store.redis.zrange(shopsKey(store), 0, '-1')) : [sellerId];

const unlessSet = (key: Command[1], fields: object): Command[] =>
  Object.entries(fields).map(([name, value]) => ['HSETNX', key, name, value]);

/** Connections without their secrets. A restored one waits until it is connected again. */
export const shopsPart: BackupPart<z.output<typeof entry>> = {
  name: 'shops',
  entry,
  keys: {
    exported: /^(seller:rank:[^:]*:shop(:products)?|ordertally:shops)$/,
    derived:
      /^(seller:rank:[^:]*:shop:(wanted|sent)|ordertally:shop:reader:.*|ordertally:source:shop(:sent)?)$/,
  },
  isIn: () => true,
  count: async (store, selection) => (await chosen(store, selection)).length,

  async read(store, emit, selection) {
    for (const sellerId of await chosen(store, selection)) {
      const fields = await store.read(() => readFields(store, sellerId));
      if (!fields) continue;
      const [settings, connectedAt] = [JSON.parse(fields.settings), Number(fields.connectedAt)];
      await emit({ id: sellerId, settings, connectedAt, state: state.parse(fields) });
      const key = `${keysOf(store, sellerId).base}:shop:products`;
      for await (const pairs of scanPairs(store, 'HSCAN', key))
        await emit({ id: sellerId, products: Object.fromEntries(pairs) });
    }
  },

  async write(store, entries) {
    for (const each of entries) {
      await store.write(async () => {
        if ('products' in each) return change(store, each.id, unlessSet('shop:products', each.products));
        // A seller that came into being during the export is not in the file, though its shop may be.
        if (!(await readSeller(store, each.id)).timeZone) return;
        if (!(await readFields(store, each.id)))
          await writeConnection(store, each.id, each.settings, each.connectedAt);
        return change(store, each.id, unlessSet('shop', each.state));
      });
    }
  },

  // Reads nothing, since purging is also the way out of a key of the wrong type.
  async erase(store, sellerId) {
    await store.redis.unlink(`${keysOf(store, sellerId).base}:shop`);
    await store.redis.zrem(shopsKey(store), sellerId);
  },
};
