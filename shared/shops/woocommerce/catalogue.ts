/** Brings products as the shop has them into the catalogue. */
import { readEntry } from '../../rankings/catalogue/entry.js';
import { sellerKeys } from '../../rankings/keys.js';
import { platformId } from '../events.js';
import { type Reading, withDelists } from '../products.js';
import { checkEvents } from '../reading.js';
import type { Item } from './api.js';
import { type Category, category, product, readProduct, variation } from './product.js';
import { type Turn, want } from './turn.js';

export const PRODUCTS = '/wc/v3/products';
export const PRODUCT_FIELDS = [
  ...Object.keys(product.shape),
  'type',
  'parent_id',
  'date_modified_gmt',
].join();

/** Plugins add types such as `variable-subscription`. */
export const hasVariations = ({ type }: Item): boolean => `${type}`.startsWith('variable');

const trees = new WeakMap<Turn, Map<string, Category>>();

async function categoryTree(turn: Turn): Promise<Map<string, Category>> {
  let tree = trees.get(turn);
  if (!tree) {
    const all = await turn.api.all(`${PRODUCTS}/categories`, { _fields: Object.keys(category.shape).join() });
    tree = new Map(all.flatMap((item) => category.safeParse(item).data ?? []).map((each) => [each.id, each]));
    trees.set(turn, tree);
  }
  return tree;
}

async function queue(turn: Turn, reading: Reading): Promise<void> {
  await turn.queue(await withDelists(turn.context.store, turn.connection.sellerId, reading));
}

/** Queues the entries of products that were read after `at`. A variation takes much from its parent, so both go together. */
export async function takeProducts(turn: Turn, items: Item[], at: number): Promise<void> {
  const all: Reading = { events: [], news: [] };
  for (const item of items) {
    const tree = await categoryTree(turn);
    const variations = hasVariations(item)
      ? await turn.api.all(`${PRODUCTS}/${item.id}/variations`, {
          _fields: Object.keys(variation.shape).join(),
        })
      : null;
    await turn.read('product', product, { ...item, variations }, (body) => {
      const { events, news } = readProduct(body, tree, turn.connection.sellerId, at);
      checkEvents(events);
      all.events.push(...events);
      all.news.push(...news);
    });
  }
  await queue(turn, all);
}

/** The id may be of a product or a variation, of one that is gone, or even of an order. */
export async function takeProduct(turn: Turn, id: string): Promise<void> {
  const [{ store }, { sellerId }, at] = [turn.context, turn.connection, turn.tick()];
  const item = await turn.api.one(
    `${PRODUCTS}/${id}`,
    { _fields: PRODUCT_FIELDS },
    'woocommerce_rest_product_invalid_id',
  );
  if (item && !`${item.type}`.endsWith('variation')) return takeProducts(turn, [item], at);

  const entry = await store.redis.hget(`${sellerKeys(store.keyspace, sellerId).base}:catalogue`, id);
  const parentId = platformId.safeParse(item?.parent_id ?? readEntry(entry).parentId).data;
  if (parentId && parentId !== id) await turn.queue([], want('product', [parentId], Date.now()));
  if (!item)
    await queue(turn, { events: [], news: [{ kind: 'deleted', productId: id, variantIds: [], at }] });
}
