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

const shopify = z.object({
  platform: z.literal('shopify'),
  secret: secret.describe('What the shop signs its deliveries with'),
  ids: z
    .enum(['platform', 'export'], expecting('platform or export'))
    .default('platform')
    .describe("`export` takes the order names and SKUs of Shopify's CSV as ids"),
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

const time = z.iso.datetime();

export const shop = openSettings.extend({
  sellerId: z.string(),
  state: z
    .enum(['ok', 'loading', 'failing', 'needs-secrets', 'erase-asked'])
    .describe('`loading`: the history is being read. `failing`: nothing has succeeded since `lastError`.'),
  connectedAt: time,
  lastDeliveryAt: time.nullable(),
  lastPollAt: time.nullable(),
  lastError: z.object({ at: time, message: z.string() }).nullable(),
  skipped: z.object({
    sealed: z.int().describe('Times that a forgotten order of a sealed day was left out'),
    deletions: z.int().describe('Deletions of orders, which name no id of the export'),
  }),
});

export type ShopSettings = z.input<typeof shopSettings>;
export type Settings = z.output<typeof shopSettings>;
export type WooSettings = z.output<typeof woocommerce>;
export type OpenSettings = z.output<typeof openSettings>;
export type Shop = z.output<typeof shop>;
