/** The settings that connect a shop, and the answers that show shops and the database source. */
import { z } from 'zod';
import { expecting } from '../runtime/events/fields.js';

const secret = z.string(expecting('text of 1 to 1,000 characters')).min(1).max(1000);

const ADDRESS = "the shop's http(s) address, with no password or query";
const address = z
  .url({ protocol: /^https?$/, abort: true, ...expecting(ADDRESS) })
  .max(2048)
  .refine((text) => {
    const { username, password, search, hash } = new URL(text);
    return !(username || password || search || hash);
  }, `must be ${ADDRESS}`)
  .transform((text) => new URL(text).href.replace(/(\/wp-json)?[/?#]*$/, ''));

const status = z
  .string(expecting('a status, such as shipped'))
  .regex(/^[\w-]{1,40}$/)
  .overwrite((name) => name.replace(/^wc-/, ''));

const shopify = z
  .object({
    platform: z.literal('shopify'),
    secret: secret.optional().describe('What the shop signs its deliveries with; not needed with `url`'),
    ids: z
      .enum(['platform', 'export'], expecting('platform or export'))
      .default('platform')
      .describe("`export` takes the order names and SKUs of Shopify's CSV as ids"),
    url: address
      .refine(
        (url) => /^https:|^http:\/\/(127\.0\.0\.1|localhost|\[::1\])(:|$)/.test(url),
        "must start with https://, as the app's secret is sent there",
      )
      .optional()
      .describe('With it the shop is read too, as in https://name.myshopify.com'),
    key: secret.optional().describe("The app's client id"),
    keySecret: secret.optional().describe("The app's client secret"),
  })
  .superRefine((given, context) => {
    const isRead = given.url ?? given.key ?? given.keySecret;
    for (const name of isRead ? (['url', 'key', 'keySecret'] as const) : (['secret'] as const))
      if (!given[name]) context.addIssue({ code: 'custom', path: [name], message: 'is required' });
  });

const woocommerce = z.object({
  platform: z.literal('woocommerce'),
  secret: secret.describe('What the shop signs its deliveries with'),
  ids: z.literal('platform', expecting('platform: only Shopify has other ids')).default('platform'),
  url: address,
  key: secret.describe('The consumer key'),
  keySecret: secret.describe('The consumer secret'),
  statuses: z
    .array(status, expecting('an array of 1 to 50 statuses'))
    .min(1)
    .max(50)
    .default(['processing', 'on-hold', 'completed'])
    .describe('The order statuses that count as sold'),
});

export const shopSettings = z.discriminatedUnion('platform', [shopify, woocommerce], {
  error: ({ code }) =>
    code === 'invalid_union' ? 'must be shopify or woocommerce' : 'must be a JSON object',
});

/** The settings that may be shown and exported. */
export const openSettings = z.object({
  platform: z.enum(['shopify', 'woocommerce']),
  ids: z.enum(['platform', 'export']),
  url: z.string().nullable().default(null),
  statuses: z.array(z.string()).nullable().default(null),
});

const STATES = ['ok', 'waiting', 'loading', 'failing', 'stale', 'needs-secrets', 'erase-asked'] as const;

export const state = z
  .enum(STATES)
  .describe(
    '`waiting`: nothing has been delivered or read yet. `loading`: the history is being read. ' +
      '`failing`: see `lastError`. `stale`: the reader has not run on time.',
  );

const time = z.iso.datetime();

/** What a shop and the database source have in common. */
const health = z.object({
  state,
  connectedAt: time,
  lastPollAt: time.nullable(),
  lastError: z.object({ at: time, message: z.string() }).nullable(),
  retryAt: time.nullable().describe('After an error or a `Retry-After`, nothing is read until then'),
  unreadable: z.int().describe('Orders and products that the latest full read could not count'),
});

const sealed = z.int().describe('Times that an order on a closed or sealed day was left out');

export const shop = z.object({
  sellerId: z.string(),
  ...openSettings.shape,
  ...health.shape,
  lastDeliveryAt: time.nullable(),
  refused: z
    .object({ count: z.int(), at: time })
    .nullable()
    .describe('Deliveries refused for their signature since the last good one'),
  notice: z.string().nullable().describe('Something to know that is no failure'),
  skipped: z.object({
    sealed,
    deletions: z.int().describe('Deletions of orders, which name no id of the export'),
  }),
});

export const source = z.object({
  database: z.enum(['PostgreSQL', 'MySQL']),
  table: z.string(),
  productTable: z.string().nullable(),
  ...health.shape,
  read: z.int().describe('Orders and products that the history, or the reread under way, has read so far'),
  lastRereadAt: time.nullable().describe('When the latest finished full read began'),
  skipped: z.object({ sealed }),
});

export type ShopSettings = z.input<typeof shopSettings>;
export type Settings = z.output<typeof shopSettings>;
export type WooSettings = z.output<typeof woocommerce>;
/** Of a Shopify shop that is read. */
export type ShopifySettings = z.output<typeof shopify> & Record<'url' | 'key' | 'keySecret', string>;
export type OpenSettings = z.output<typeof openSettings>;
export type State = z.output<typeof state>;
export type Health = z.output<typeof health>;
export type Shop = z.output<typeof shop>;
export type Source = z.output<typeof source>;

/** Where a shop delivers to. */
export const hookAddress = (publicUrl: string, platform: Settings['platform'], sellerId: string): string =>
  `${new URL(publicUrl).origin}/hooks/${platform}/${encodeURIComponent(sellerId)}`;
