/** What WooCommerce's orders and products count for. */
import { unescape as percentDecode } from 'node:querystring';
import { decodeHTMLStrict } from 'entities';
import { z } from 'zod';
import { MAX_CATEGORIES } from '../../rankings/events.js';
import { expecting } from '../../runtime/events/fields.js';
import type { Effect, OrderRead } from '../adapter.js';
import { type Connection, isoTime } from '../connection.js';
import { platformId } from '../events.js';
import {
  amount,
  asId,
  type Line,
  link,
  minorUnits,
  netLines,
  type Outgoing,
  otherCurrency,
  productEvents,
  required,
  text,
} from '../mapping.js';
import type { VariantNews } from '../variants.js';

/** WordPress keeps names as HTML. */
const htmlText = text.transform((html) => decodeHTMLStrict(html));

/** The `_gmt` fields are UTC, with no `Z`. */
export const gmtTime = z
  .string(expecting('a time'))
  .transform((text) => Date.parse(`${text}Z`))
  .refine(Number.isFinite, 'must be a time');

/** What the lines of a deleted product name. */
export const NO_PRODUCT = '0';

const line = z.object({
  name: htmlText.nullish(),
  product_id: platformId.nullish(),
  variation_id: platformId.nullish(),
  quantity: z.int(expecting('a whole number')),
  total: amount,
});
const lines = z.array(line, expecting('an array'));

/** An attribute that would be refused is left out: it is not worth losing the order for. */
const attribute = z
  .string()
  .regex(/^[ -~]{1,64}$/)
  .optional()
  .catch(undefined);
const address = z.object({ country: attribute }).optional().catch(undefined);

/** An order as the shop gives it, but with its refunds in full. */
export const order = z.object({
  id: platformId,
  status: text,
  currency: z.string().nullish(),
  date_created_gmt: gmtTime.nullish(),
  created_via: attribute,
  billing: address,
  shipping: address,
  line_items: lines,
  refunds: z.array(z.object({ id: platformId, line_items: lines })),
});

/** An order in a status that counts, net of its refunds: a refund can be deleted, so none is sent as an event. */
export function readOrder(body: z.output<typeof order>, shop: Connection, at: number): OrderRead {
  const { sellerId } = shop;
  if (body.line_items.length === 0) return { sellerId, orderId: body.id };
  const conflict = otherCurrency(body.currency, shop.currency);
  if (conflict) throw conflict;
  const occurredAt = isoTime(required('date_created_gmt', body.date_created_gmt));

  const parents = new Map<string, string>();
  const lineOf = ({ product_id, variation_id, name, quantity, total }: z.output<typeof line>): Line => {
    const parentId = product_id ?? NO_PRODUCT;
    const productId = variation_id && variation_id !== NO_PRODUCT ? variation_id : parentId;
    if (!parents.has(productId)) parents.set(productId, parentId);
    const shownName = productId === NO_PRODUCT ? 'Deleted products' : name;
    return { productId, name: shownName, quantity, amount: minorUnits(total, shop.decimals) };
  };
  const refunded = body.refunds.flatMap(({ line_items }) => line_items);
  const lines = netLines(body.line_items.map(lineOf), refunded.map(lineOf));

  const [events, news]: [Outgoing[], VariantNews[]] = [[], []];
  for (const { productId, name } of lines) {
    const parentId = parents.get(productId) as string;
    if (parentId === NO_PRODUCT) continue;
    news.push({ kind: 'sold', productId: parentId, variantIds: [productId], at });
    if (productId !== parentId)
      events.push({ type: 'product.set', sellerId, occurredAt, productId, parentId, name, implied: true });
  }
  const [country, channel] = [body.shipping?.country ?? body.billing?.country, body.created_via];
  const attributes = { ...(country && { country }), ...(channel && { channel }) };
  const sale = { occurredAt, currency: body.currency ?? undefined, attributes, lines };
  return { sellerId, orderId: body.id, sale, events, news };
}

const image = z.object({ src: link });

export const category = z.object({ id: platformId, slug: z.string(), parent: platformId.optional() });
export type Category = z.output<typeof category>;

export const variation = z.object({
  id: platformId,
  status: z.string(),
  name: htmlText.nullish(),
  permalink: link,
  image: image.nullish().catch(null),
});

/** A product as the shop gives it, but with its variations in full. */
export const product = z.object({
  id: platformId,
  status: z.string(),
  name: htmlText,
  permalink: link,
  images: z.array(image).catch([]),
  categories: z.array(category).default([]),
  variations: z.array(variation).nullable(),
});

/** A product's categories and their ancestors, nearest first. They go by their slugs, as names may repeat. */
function categoriesOf(own: Category[], tree: Map<string, Category>): string[] {
  const found = new Map(own.map((each) => [each.id, each.slug]));
  for (const id of found.keys()) {
    const parent = tree.get(tree.get(id)?.parent ?? '');
    if (parent) found.set(parent.id, parent.slug);
  }
  return [...found.values()].slice(0, MAX_CATEGORIES).map((slug) => asId(percentDecode(slug)));
}

/** Details and a listing for a product and each of its variations, as they stood at `at`. */
export function readProduct(
  body: z.output<typeof product>,
  tree: Map<string, Category>,
  sellerId: string,
  at: number,
): Required<Omit<Effect, 'commands'>> {
  const { id, name, variations } = body;
  const isPublished = body.status === 'publish';
  const shared = { categories: categoriesOf(body.categories, tree), imageUrl: body.images[0]?.src };
  const eventsOf = (productId: string, listed: boolean, own: object): Outgoing[] =>
    productEvents(
      { details: { type: 'product.set', sellerId, productId, ...shared, ...own }, listed },
      isoTime(at),
    );
  const events = [
    // A variable product's own id holds only the sales of its deleted variations.
    ...eventsOf(id, isPublished && !variations, { name, url: body.permalink }),
    ...(variations ?? []).flatMap((each) =>
      eventsOf(each.id, isPublished && each.status === 'publish', {
        parentId: id,
        name: each.name?.startsWith(`${name} - `) ? each.name : [name, each.name].filter(Boolean).join(' - '),
        url: each.permalink,
        imageUrl: each.image?.src ?? shared.imageUrl,
      }),
    ),
  ];
  const variantIds = [id, ...(variations ?? []).map((each) => each.id)];
  return { events, news: [{ kind: 'found', productId: id, variantIds, at }] };
}
