import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { Argument, Command, Option } from 'commander';
import { OrdertallyError } from '../../shared/runtime/errors.js';
import { parseInput } from '../../shared/runtime/events/fields.js';
import { sameZone } from '../../shared/runtime/events/time-zone.js';
import { checkShop, requireKey } from '../../shared/shops/connect.js';
import { PLATFORMS } from '../../shared/shops/deliveries.js';
import { hookAddress, type Settings, shopSettings } from '../../shared/shops/settings.js';
import { publicOrigin } from '../../workers/web/access/settings.js';
import { type Connected, connected } from '../connect.js';
import { printable } from '../terminal.js';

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
  if (platform === 'shopify') {
    if (statuses) throw new OrdertallyError('--statuses is for WooCommerce');
    if (!url) {
      const secret = await askSecret('SHOP_SECRET', 'the secret that Shopify signs its webhooks with');
      return parseInput(shopSettings, { platform, ids, secret });
    }
    const key = await askSecret('SHOP_KEY', "the app's client id");
    const keySecret = await askSecret('SHOP_KEY_SECRET', 'its client secret');
    // Only for webhooks that were made by hand.
    const secret = process.env.SHOP_SECRET || undefined;
    return parseInput(shopSettings, { platform, ids, url, key, keySecret, secret });
  }
  if (!url) throw new OrdertallyError("Give the shop's address, as in --url https://shop.example");
  const key = await askSecret('SHOP_KEY', "the REST API's consumer key");
  const keySecret = await askSecret('SHOP_KEY_SECRET', 'its consumer secret');
  const secret = await askSecret('SHOP_SECRET', 'a secret of your choice for the webhooks');
  return parseInput(shopSettings, { platform, ids, url, statuses, key, keySecret, secret });
}

async function connect(
  { client, config }: Connected,
  sellerId: string,
  settings: Settings,
  options: Options,
): Promise<void> {
  const [before, shop] = [await client.seller(sellerId), await checkShop(settings)];
  const timeZone = options.timeZone ?? before.timeZone ?? shop.timeZone;
  if (!timeZone) throw new OrdertallyError("Give the shop's time zone, as in --time-zone Europe/Berlin");
  if (options.currency && shop.currency && options.currency.toUpperCase() !== shop.currency)
    throw new OrdertallyError(`The shop sells in ${shop.currency}, and nothing is converted`);
  const isNew = (await client.shops.get(sellerId))?.ids !== settings.ids;
  await client.setSeller(sellerId, { timeZone, currency: options.currency });
  await client.shops.connect(sellerId, settings);

  const seller = await client.seller(sellerId);
  const address = hookAddress(publicOrigin(config), settings.platform, sellerId);
  const registersItself = settings.platform === 'shopify' && settings.url;
  const lines = [
    `Connected seller ${sellerId} to ${settings.platform}, in ${seller.timeZone}${seller.currency ? ` and ${seller.currency}` : ''}.`,
    shop.timeZone &&
      !sameZone(shop.timeZone, timeZone) &&
      `The shop's own reports count days in ${shop.timeZone}.`,
    isNew &&
      before.timeZoneFixed &&
      settings.platform === 'shopify' &&
      "The seller has sales already. Any that came under other ids count again when Shopify delivers them; those of Shopify's CSV need --ids export.",
    shop.notice,
    settings.url && 'The shop process is loading its history; `ordertally shops` shows when that is done.',
    ...(registersItself ? [] : PLATFORMS[settings.platform].setUp(address)),
    !config.PUBLIC_URL &&
      "For webhooks the shop must be able to reach web: set the fleet's PUBLIC_URL to its public address.",
  ];
  for (const line of lines) if (line) console.log(printable(line));
}

export const command = new Command('connect')
  .description(
    "count a Shopify or WooCommerce shop's orders; secrets come from a prompt, or SHOP_SECRET, SHOP_KEY and SHOP_KEY_SECRET",
  )
  .addArgument(new Argument('<platform>').choices(Object.keys(PLATFORMS)))
  .argument('<seller>')
  .option('--time-zone <zone>', "the shop's; one with --url is asked for it")
  .option('--currency <code>', "the shop's, such as EUR; one with --url is asked for it")
  .addOption(
    new Option(
      '--ids <ids>',
      'Shopify: its own ids (default), or those that import reads from its CSV',
    ).choices(['platform', 'export']),
  )
  .option('--url <url>', "the shop's address, to read it from; Shopify's is https://name.myshopify.com")
  .option(
    '--statuses <names>',
    'WooCommerce: those that count (default: processing,on-hold,completed)',
    (text) => text.split(',').map((name) => name.trim()),
  )
  .action((platform: Settings['platform'], sellerId: string, options: Options) =>
    connected(async (connection) => {
      requireKey(connection.config.SECRET_KEY);
      // One who only changes a secret must not change what is counted, or stop the reading.
      const old = await connection.client.shops.get(sellerId);
      const kept = old?.platform === platform && {
        ids: old.ids,
        statuses: old.statuses ?? undefined,
        url: old.url ?? undefined,
      };
      await connect(connection, sellerId, await askSettings(platform, { ...kept, ...options }), options);
    }),
  );
