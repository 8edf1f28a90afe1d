import { z } from 'zod';
import { expecting, occurredAt } from '../../runtime/events/fields.js';
import type { Connection } from '../connection.js';
import { platformId } from '../events.js';
import { asId, link, type ProductRead, text } from '../mapping.js';
import type { VariantNews } from '../variants.js';

const image = z.object({ id: platformId.nullish(), src: link });

export const product = z.object(
  {
    id: platformId,
    title: text,
    status: text.nullish(),
    product_type: text.nullish(),
    created_at: occurredAt,
    updated_at: occurredAt,
    /** Only the API has it. */
    online_store_url: link,
    image: image.nullish(),
    images: z.array(image).nullish(),
    variants: z.array(
      z.object({
        id: platformId,
        title: text.nullish(),
        sku: text.nullish(),
        image_id: platformId.nullish(),
      }),
      expecting('an array'),
    ),
    variant_gids: z.array(z.object({ admin_graphql_api_id: text })).nullish(),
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

/** Details and a listing for the product and each of its variants, as they stood `at` that time. */
export function readProduct(
  body: z.output<typeof product>,
  { sellerId, settings, fields }: Connection,
  at: number,
  wholeKind: 'all' | 'found',
): { products: ProductRead[]; news: VariantNews[] } {
  const { id: parentId, status } = body;
  // An unlisted product is left out of the shop's search, and still sells.
  const isListed = status === 'active' || status === 'unlisted';
  const category = asId(body.product_type?.trim() ?? '');
  const shared = {
    type: 'product.set',
    sellerId,
    url: body.online_store_url,
    imageUrl: body.image?.src,
  } as const;
  const parent = { ...shared, productId: parentId, name: body.title };
  const ofVariant = { ...shared, parentId, categories: category ? [category] : [] };
  const variants = body.variants.map(({ id, title, sku, image_id }) => {
    const name = title && title !== NO_OPTIONS ? `${body.title} - ${title}` : body.title;
    const imageUrl = body.images?.find((each) => image_id && each.id === image_id)?.src ?? shared.imageUrl;
    return { id, sku: exportId(sku, name), details: { ...ofVariant, name, imageUrl } };
  });
  const described = new Map(variants.map(({ id, details }) => [id, details]));
  const named = body.variant_gids?.map((each) => idInGid(each.admin_graphql_api_id)) ?? [];
  const variantIds = [...new Set([...described.keys(), ...named])];
  const isWhole = variants.length < MOST_VARIANTS || named.length > 0;
  const news: VariantNews = { kind: isWhole ? wholeKind : 'some', productId: parentId, variantIds, at };

  if (settings.ids === 'export') {
    // A new draft has sold nothing. If it has the SKU of something that has, it is a copy.
    const isNewDraft = status === 'draft' && (body.created_at ?? Date.now()) >= Number(fields.connectedAt);
    const own = isNewDraft ? [] : variants;
    // The details of a product that is off sale give way to those of one that has taken over its SKU.
    const bySku = own.map(({ sku, details }) => ({
      details: { ...details, productId: sku, implied: !isListed },
    }));
    return {
      products: [{ details: parent }, ...bySku],
      news: [{ ...news, isListed, skus: own.map(({ id, sku }) => [sku, id]) }],
    };
  }
  const byId = variantIds.map((productId) => ({
    details: { ...(described.get(productId) ?? ofVariant), productId },
    listed: isListed,
  }));
  // Once the product is deleted, its lines come under these ids.
  const customIds = variants.map(({ details }) => customId(details.name));
  return {
    // The product's own id holds only the sales of its deleted variants.
    products: [{ details: parent, listed: false }, ...byId],
    news: [news, { kind: 'sold', productId: parentId, variantIds: customIds, at: 0 }],
  };
}

export const deletionOf = (productId: string, { settings }: Connection, at: number): VariantNews => ({
  kind: 'deleted',
  productId,
  variantIds: [],
  at,
  ...(settings.ids === 'export' && { skus: [] }),
});
