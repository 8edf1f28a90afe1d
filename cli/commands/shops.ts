import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { Argument, Command, Option } from 'commander';
import { OrdertallyError } from '../../shared/runtime/errors.js';
import { parseInput } from '../../shared/runtime/events/fields.js';
import { sameZone } from '../../shared/runtime/events/time-zone.js';
import { checkShop, requireKey } from '../../shared/shops/connect.js';
import { hookAddress, type Settings, type Shop, shopSettings } from '../../shared/shops/schemas.js';
import { PLATFORMS } from '../../shared/shops/webhooks.js';
import { publicOrigin } from '../../workers/web/access/settings.js';
import { type Connected, connected } from '../connect.js';
import { printable, span, table } from '../terminal.js';

interface Options {
  url?: string | undefined;
  ids?: string;
  statuses?: string[] | undefined;
  timeZone?: string;
  currency?: string;
}

/** From the environment or, unseen, from the keyboard. A flag would leave it in the shell's history. */
async function askSecret(variable: string, what: string): Promise<string> {
  const given = process.env[variable];
  if (given) return given;
  if (!process.stdin.isTTY)
    throw new OrdertallyError(`Set ${variable} to ${what}, or run this in a terminal`);
  const unseen = new Writable({ write: (_chunk, _encoding, done) => done() });
  const keyboard = createInterface({ input: process.stdin, output: unseen, terminal: true });
  keyboard.on('SIGINT', () => process.exit(130));
  process.stderr.write(`Enter ${what}: `);
  try {
    return (await keyboard.question('')).trim();
  } finally {
    keyboard.close();
    console.error();
  }
}

async function askSettings(
  platform: Settings['platform'],
  { url, ids, statuses }: Options,
): Promise<Settings> {
  const given: Record<string, unknown> = { platform, url, ids, statuses };
  if (platform === 'woocommerce') {
    if (!url) throw new OrdertallyError("Give the shop's address, as in --url https://shop.example");
    given.key = await askSecret('SHOP_KEY', "the REST API's consumer key");
    given.keySecret = await askSecret('SHOP_KEY_SECRET', 'its consumer secret');
    given.secret = await askSecret('SHOP_SECRET', 'a secret of your choice for the webhooks');
  } else if (statuses) throw new OrdertallyError('--statuses is for WooCommerce');
  else if (url) {
    given.key = await askSecret('SHOP_KEY', "the app's client id");
    given.keySecret = await askSecret('SHOP_KEY_SECRET', 'its client secret');
    // Optional: it checks webhooks that were added in Shopify's admin rather than by the app.
    given.secret = process.env.SHOP_SECRET || undefined;
  } else given.secret = await askSecret('SHOP_SECRET', 'the secret that Shopify signs its webhooks with');
  return parseInput(shopSettings, given);
}

/** Prints those of the lines that apply. */
export function printLines(lines: (string | false | null | undefined)[]): void {
  for (const line of lines) if (line) console.log(printable(line));
}

async function connect(
  { client, config }: Connected,
  platform: Settings['platform'],
  sellerId: string,
  options: Options,
): Promise<void> {
  requireKey(config.SECRET_KEY);
  // Connecting again to change a secret must not change what is counted, or stop the reading.
  const old = await client.shops.get(sellerId);
  const kept = old?.platform === platform && {
    ids: old.ids,
    statuses: old.statuses ?? undefined,
    url: old.url ?? undefined,
  };
  const settings = await askSettings(platform, { ...kept, ...options });

  const [before, shop] = [await client.seller(sellerId), await checkShop(settings)];
  const timeZone = options.timeZone ?? before.timeZone ?? shop.timeZone;
  if (!timeZone) throw new OrdertallyError("Give the shop's time zone, as in --time-zone Europe/Berlin");
  if (options.currency && shop.currency && options.currency.toUpperCase() !== shop.currency)
    throw new OrdertallyError(`The shop sells in ${shop.currency}, and nothing is converted`);
  await client.setSeller(sellerId, { timeZone, currency: options.currency });
  await client.shops.connect(sellerId, settings);

  const seller = await client.seller(sellerId);
  const address = hookAddress(publicOrigin(config), platform, sellerId);
  const isShopify = platform === 'shopify';
  const mayCountTwice = isShopify && before.timeZoneFixed && old?.ids !== settings.ids;
  printLines([
    `Connected seller ${sellerId} to ${platform}, in ${seller.timeZone}${seller.currency ? ` and ${seller.currency}` : ''}.`,
    !sameZone(shop.timeZone ?? timeZone, timeZone) &&
      `The shop's own reports count days in ${shop.timeZone}.`,
    mayCountTwice &&
      "The seller has sales already. Any that came under other ids count again when Shopify delivers them; those of Shopify's CSV need --ids export.",
    shop.notice,
    settings.url && 'The shop process is loading its history; `ordertally shops` shows when that is done.',
    // A Shopify shop that is read registers its own webhooks.
    ...(isShopify && settings.url ? [] : PLATFORMS[platform].setUp(address)),
    !config.PUBLIC_URL &&
      "For webhooks the shop must be able to reach web: set the fleet's PUBLIC_URL to its public address.",
  ]);
}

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

async function list({ client }: Connected, json: boolean): Promise<void> {
  const shops = await client.shops.list();
  if (json) return console.log(JSON.stringify(shops));
  if (shops.length === 0) return console.log('No shop is connected: see `ordertally connect --help`');
  console.log(table(HEADER, shops.map(rowOf)));
  printLines(shops.map((shop) => noteOn(shop) && `Seller ${shop.sellerId}: ${noteOn(shop)}`));
}

async function disconnect({ client }: Connected, sellerId: string): Promise<void> {
  const name = printable(sellerId);
  if (await client.shops.disconnect(sellerId))
    console.log(`Disconnected seller ${name}. Remove the webhooks in the shop too.`);
  else console.log(`Seller ${name} is not connected to a shop`);
}

const ids = new Option(
  '--ids <ids>',
  'Shopify: its own ids (default), or those that import reads from its CSV',
);
const names = (text: string): string[] => text.split(',').map((name) => name.trim());

export const commands = [
  new Command('connect')
    .description(
      "count a Shopify or WooCommerce shop's orders; secrets come from a prompt, or SHOP_SECRET, SHOP_KEY and SHOP_KEY_SECRET",
    )
    .addArgument(new Argument('<platform>').choices(Object.keys(PLATFORMS)))
    .argument('<seller>')
    .option('--time-zone <zone>', "the shop's; one with --url is asked for it")
    .option('--currency <code>', "the shop's, such as EUR; one with --url is asked for it")
    .addOption(ids.choices(['platform', 'export']))
    .option('--url <url>', "the shop's address, to read it from; Shopify's is https://name.myshopify.com")
    .option(
      '--statuses <names>',
      'WooCommerce: those that count (default: processing,on-hold,completed)',
      names,
    )
    .action((platform, sellerId, options) =>
      connected((fleet) => connect(fleet, platform, sellerId, options)),
    ),
  new Command('shops')
    .description("show each connected shop's last delivery, last poll and last error")
    .option('--json', 'print JSON')
    .action(({ json }) => connected((fleet) => list(fleet, json))),
  new Command('disconnect')
    .description("forget a seller's shop and its secrets; the figures stay")
    .argument('<seller>')
    .action((sellerId) => connected((fleet) => disconnect(fleet, sellerId))),
];
