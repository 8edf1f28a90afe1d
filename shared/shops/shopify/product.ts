import { z } from 'zod';
import { expecting, occurredAt } from '../../runtime/events/fields.js';
import type { ProductRead } from '../adapter.js';
import { platformId } from '../events.js';
import type { Occasion } from '../platform.js';
import type { News } from '../products.js';
import { asId, link, refusal } from '../reading.js';
import { isoTime } from '../stored.js';

const text = z.string(expecting('a string')).nullish();
const image = z.object({ id: platformId.nullish(), src: link });

export const product = z.object(
  {
    id: platformId,
    title: z.string(expecting('a string')),
    status: text,
    product_type: text,
    created_at: occurredAt,
    updated_at: occurredAt,
    /** Only the API has it. */
    online_store_url: link,
    image: image.nullish(),
    images: z.array(image).nullish(),
    variants: z.array(
      z.object({ id: platformId, title: text, sku: text, image_id: platformId.nullish() }),
      expecting('an array'),
    ),
    variant_gids: z.array(z.object({ admin_graphql_api_id: z.string(expecting('a string')) })).nullish(),
  },
  expecting('a JSON object'),
);

/** What Shopify calls the only variant of a product that has no options. */
const NO_OPTIONS = 'Default Title';
/** A delivery describes no more variants than this, and names them all in `variant_gids`. */
const MOST_VARIANTS = 100;

export const CUSTOM = 'custom:';
export const customId = (name: string): string => asId(CUSTOM + name);

/** The product's id as `import` reads it from Shopify's CSV. */
export const exportId = (sku: string | null | undefined, name: string): string =>
  asId(sku?.trim() || name.trim());

/** The 12 of `gid://shopify/Order/12`. */
export const idInGid = (gid: string): string => gid.slice(gid.lastIndexOf('/') + 1);

export function required<T>(field: string, value: T | null | undefined): T {
  if (value === null || value === undefined) throw refusal(field, 'is required');
  return value;
}

/** Details and a listing for the product and each of its variants, as they stood `at` that time. */
export function readProduct(
  body: z.output<typeof product>,
  { sellerId, ids, fields, now }: Occasion,
  at: number,
): { products: ProductRead[]; news: News[] } {
  const { id: parentId, status } = body;
  // An unlisted product is left out of the shop's search, and still sells.
  const isListed = status === 'active' || status === 'unlisted';
  const category = asId(body.product_type?.trim() ?? '');
  const shared = {
    type: 'product.set',
    sellerId,
    occurredAt: isoTime(at),
    url: body.online_store_url,
    imageUrl: body.image?.src,
  } as const;
  const parent = { ...shared, productId: parentId, name: body.title };
  const ofVariant = { ...shared, parentId, categories: category ? [category] : [] };
  const variants = body.variants.map(({ id, title, sku, image_id }) => {
    const name = title && title !== NO_OPTIONS ? `${body.title} - ${title}` : body.title;
    const imageUrl = body.images?.find((each) => image_id && each.id === image_id)?.src ?? shared.imageUrl;
    return { id, sku: exportId(sku, name), entry: { ...ofVariant, name, imageUrl } };
  });
  const entries = new Map(variants.map(({ id, entry }) => [id, entry]));
  const named = body.variant_gids?.map((each) => idInGid(each.admin_graphql_api_id)) ?? [];
  const variantIds = [...new Set([...entries.keys(), ...named])];
  const isWhole = variants.length < MOST_VARIANTS || named.length > 0;
  const news: News = { kind: isWhole ? 'all' : 'some', productId: parentId, variantIds, at };

  if (ids === 'export') {
    // A new draft has sold nothing. If it has the SKU of something that has, it is a copy.
    const isNewDraft = status === 'draft' && (body.created_at ?? now) >= Number(fields.connectedAt);
    const own = isNewDraft ? [] : variants;
    return {
      products: [
        { entry: parent, listed: undefined },
        // The details of a product that is off sale give way to those of one that has taken over its SKU.
        ...own.map(({ sku, entry }) => ({
          entry: { ...entry, productId: sku, implied: !isListed },
          listed: undefined,
        })),
      ],
      news: [{ ...news, isListed, skus: own.map(({ id, sku }) => [sku, id]) }],
    };
  }
  return {
    products: [
      // The product's own id holds only the sales of its deleted variants.
      { entry: parent, listed: false },
      ...variantIds.map((id) => ({
        entry: { ...(entries.get(id) ?? ofVariant), productId: id },
        listed: isListed,
      })),
    ],
    news: [
      news,
      // Once the product is deleted, its lines come under these ids.
      {
        kind: 'sold',
        productId: parentId,
        variantIds: variants.map(({ entry }) => customId(entry.name)),
        at: 0,
      },
    ],
  };
}

export const deletionOf = (productId: string, { ids }: Occasion, at: number): News => ({
  kind: 'deleted',
  productId,
  variantIds: [],
  at,
  ...(ids === 'export' && { skus: [] }),
});
