import { z } from 'zod';
import { expecting, occurredAt } from '../../runtime/events/fields.js';
import { platformId } from '../events.js';
import type { Occasion } from '../platform.js';
import type { Reading } from '../products.js';
import { asId, link, type ProductInput, refusal } from '../reading.js';
import { isoTime } from '../stored.js';

const text = z.string(expecting('a string')).nullish();
const image = z.object({ id: platformId.nullish(), src: link });

export const product = z.object(
  {
    id: platformId,
    title: z.string(expecting('a string')),
    status: text,
    product_type: text,
    updated_at: occurredAt,
    image: image.nullish(),
    images: z.array(image).nullish(),
    variants: z.array(
      z.object({ id: platformId, title: text, sku: text, image_id: platformId.nullish() }),
      expecting('an array'),
    ),
    variant_gids: z.array(z.unknown()).nullish(),
  },
  expecting('a JSON object'),
);

/** What Shopify calls the only variant of a product that has no options. */
const NO_OPTIONS = 'Default Title';
/** A delivery describes no more variants than this. */
const MOST_VARIANTS = 100;

export const customId = (name: string): string => asId(`custom:${name}`);

/** The product's id as `import` reads it from Shopify's CSV. */
export const exportId = (sku: string | null | undefined, name: string): string =>
  asId(sku?.trim() || name.trim());

/** An entry and a listing for each variant. */
export function readProduct(body: z.output<typeof product>, { sellerId, ids }: Occasion): Reading {
  const { id: parentId, updated_at: at, variants } = body;
  if (!at) throw refusal('updated_at', 'is required');
  const category = asId(body.product_type?.trim() ?? '');
  const variantIds: string[] = [];
  const events = variants.flatMap(({ id, title, sku, image_id }): ProductInput[] => {
    const name = title && title !== NO_OPTIONS ? `${body.title} - ${title}` : body.title;
    const subject = {
      sellerId,
      productId: ids === 'export' ? exportId(sku, name) : id,
      occurredAt: isoTime(at),
    };
    const imageUrl = (body.images?.find((each) => image_id && each.id === image_id) ?? body.image)?.src;
    variantIds.push(subject.productId);
    return [
      { type: 'product.set', ...subject, name, parentId, categories: category ? [category] : [], imageUrl },
      { type: body.status === 'active' ? 'relist' : 'delist', ...subject },
    ];
  });
  const isWhole = variants.length < MOST_VARIANTS || body.variant_gids?.length === variants.length;
  return { events, news: [{ kind: isWhole ? 'all' : 'some', productId: parentId, variantIds, at }] };
}
