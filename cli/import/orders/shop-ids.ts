import { OrdertallyError } from '../../../shared/runtime/errors.js';
import type { Connected } from '../../connect.js';
import type { RowStore } from '../files/row-store.js';
import { quote } from '../values/cells.js';

/** Shopify's CSV lacks the ids that its deliveries have, so an order that came both ways would count twice. */
export async function refuseOtherIds({ client }: Connected, { tables, sellerIds }: RowStore): Promise<void> {
  const table = tables.find(({ layout }) => layout.isShopify);
  if (!table) return;
  const clash = (await client.shops.list()).find(
    ({ sellerId, platform, ids }) => platform === 'shopify' && ids === 'platform' && sellerIds.has(sellerId),
  );
  if (!clash) return;
  throw new OrdertallyError(
    `${table.name} is a Shopify export, and seller ${quote(clash.sellerId)} is connected under Shopify's own ids, ` +
      'so its orders would count twice. Connect it with --ids export; if it has sales already, purge it first',
  );
}
