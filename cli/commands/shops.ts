import { Command } from 'commander';
import type { Shop } from '../../shared/shops/settings.js';
import { connected } from '../connect.js';
import { printable, span, table } from '../terminal.js';

const HEADER = ['Seller', 'Platform', 'Shop', 'State', 'Last delivery', 'Last poll', 'Skipped', 'Last error'];

export const ago = (time: string | null): string =>
  time ? `${span(Date.now() - Date.parse(time))} ago` : '-';

function rowOf(shop: Shop): (string | number)[] {
  const { lastError, skipped } = shop;
  return [
    shop.sellerId,
    shop.platform,
    shop.url ?? `${shop.ids} ids`,
    shop.state,
    ago(shop.lastDeliveryAt),
    ago(shop.lastPollAt),
    skipped.sealed + skipped.deletions,
    lastError ? `${ago(lastError.at)}: ${lastError.message}` : '-',
  ];
}

function noteOn({ state, retryAt, notice }: Shop): string | null {
  if (state === 'needs-secrets')
    return 'its secrets were not restored, or SECRET_KEY is not the one they were encrypted with. Set that key, or connect it again.';
  if (state === 'stale') return 'its reader is late. Is a shop process running?';
  return retryAt ? `the next try is in ${span(Date.parse(retryAt) - Date.now())}.` : notice;
}

export const command = new Command('shops')
  .description("show each connected shop's last delivery, last poll and last error")
  .option('--json', 'print JSON')
  .action(({ json }: { json?: true }) =>
    connected(async ({ client }) => {
      const shops = await client.shops.list();
      if (json) return console.log(JSON.stringify(shops));
      console.log(
        shops.length > 0
          ? table(HEADER, shops.map(rowOf))
          : 'No shop is connected: see `ordertally connect --help`',
      );
      for (const shop of shops) {
        const note = noteOn(shop);
        if (note) console.log(printable(`Seller ${shop.sellerId}: ${note}`));
      }
    }),
  );
