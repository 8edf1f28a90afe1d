import { unescape as percentDecode } from 'node:querystring';
import { z } from 'zod';
import { MAX_CATEGORIES } from '../../rankings/events.js';
import { platformId } from '../events.js';
import type { Reading } from '../products.js';
import { asId, link, type ProductInput } from '../reading.js';
import { isoTime } from '../stored.js';
import { htmlText } from './order.js';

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

/** An entry and a listing for a product and each of its variations, as they stood at `at`. */
export function readProduct(
  body: z.output<typeof product>,
  tree: Map<string, Category>,
  sellerId: string,
  at: number,
): Reading {
  const { id, name, variations } = body;
  const isPublished = body.status === 'publish';
  const shared = { categories: categoriesOf(body.categories, tree), imageUrl: body.images[0]?.src };
  const eventsOf = (productId: string, isListed: boolean, entry: object): ProductInput[] => {
    const subject = { sellerId, productId, occurredAt: isoTime(at) };
    return [
      { type: 'product.set', ...subject, ...shared, ...entry },
      { type: isListed ? 'relist' : 'delist', ...subject },
    ];
  };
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
