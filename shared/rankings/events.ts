import { z } from 'zod';
import { defineQueue, type EventOf, type Received } from '../runtime/events/events.js';
import { currency, displayName, expecting, id, integer, occurredAt } from '../runtime/events/fields.js';

export const MAX_LINES = 2000;
export const MAX_QUANTITY = 1e7;
export const MAX_AMOUNT = 1e12;

const line = z.object(
  {
    productId: id,
    quantity: integer(0, MAX_QUANTITY),
    amount: integer(0, MAX_AMOUNT).nullish().describe("The line's total after discounts, in minor units"),
  },
  expecting('an object'),
);
const namedLine = line.extend({ name: z.string(expecting('a string')).nullish() });

const MAX_BAD_LINES = 10;

function linesOf<Line extends z.ZodType>(line: Line): z.ZodType<z.output<Line>[], z.input<Line>[]> {
  // Describing a fault is slow, and one job can hold a million, so a long order is cut after its first few.
  const upToBadLines = (lines: z.input<Line>[]): unknown => {
    if (!Array.isArray(lines) || lines.length <= MAX_BAD_LINES || lines.length > MAX_LINES) return lines;
    let bad = 0;
    const last = lines.findIndex((given) => !z.validate(line, given) && ++bad === MAX_BAD_LINES);
    return last < 0 ? lines : lines.slice(0, last + 1);
  };
  const list = z.array(line, expecting(`an array of 1 to ${MAX_LINES} lines`));
  return z.preprocess(upToBadLines, list.min(1).max(MAX_LINES));
}

const revision = z.int(expecting('a safe integer')).nullish();

export const MAX_ATTRIBUTES = 8;

export const ATTRIBUTE_KEY = '[a-z][a-z0-9_]{0,31}';
const KEY = 'a lower-case letter, then up to 31 of those, digits and _';
export const attributeKey = z.string(expecting(KEY)).regex(RegExp(`^${ATTRIBUTE_KEY}$`), `must be ${KEY}`);
export const attributeValue = id.refine(
  (value) => Buffer.byteLength(value) <= 64,
  'must be at most 64 bytes',
);

const attributes = z
  .preprocess(
    // Counted first, so that an object with very many keys is refused quickly.
    (given: Record<string, z.input<typeof id> | null>, context) => {
      const keys = given && typeof given === 'object' ? Object.keys(given) : [];
      if (keys.length > MAX_ATTRIBUTES)
        context.addIssue({ code: 'custom', message: `must have at most ${MAX_ATTRIBUTES} keys` });
      // zod's record would drop this key without an error.
      else if (keys.includes('__proto__'))
        context.addIssue({ code: 'custom', message: `a key must be ${KEY}` });
      return given;
    },
    z.record(attributeKey, attributeValue.nullable(), {
      error: ({ code }) => (code === 'invalid_key' ? `a key must be ${KEY}` : 'must be an object'),
    }),
  )
  .nullish()
  .describe(`Up to ${MAX_ATTRIBUTES} facts to filter and group by, such as {"country": "DE"}`);

const eventCurrency = currency.nullish().describe("The event fails if it is not the seller's");

// Left to the job's timestamp, an edit would move its order to the day of the edit.
const editHasTime: [(event: { revision?: number | null; occurredAt?: unknown }) => boolean, object] = [
  (event) => (event.revision ?? 0) <= 0 || typeof event.occurredAt === 'number',
  { path: ['occurredAt'], message: 'is required with a revision: state when the order was placed' },
];

const sale = { revision, occurredAt, currency: eventCurrency, attributes };
const purchase = z
  .object({ type: z.literal('purchase'), sellerId: id, orderId: id, ...sale, lines: linesOf(namedLine) })
  .refine(...editHasTime);
const credit = z
  .object({ type: z.literal('credit'), sellerId: id, creditId: id, ...sale, lines: linesOf(line) })
  .refine(...editHasTime);
const refund = z.object({
  type: z.literal('refund'),
  sellerId: id,
  orderId: id,
  refundId: id,
  revision,
  occurredAt,
  currency: eventCurrency,
  lines: linesOf(line),
});
const cancel = z.object({ type: z.literal('cancel'), sellerId: id, orderId: id, revision, occurredAt });

export const purchaseQueue = defineQueue({
  name: 'purchase',
  schemas: { purchase, refund, cancel, credit },
  subject: ['sellerId', 'orderId', 'creditId'],
});

const listing = { sellerId: id, productId: id, occurredAt };

export const MAX_CATEGORIES = 20;

const ADDRESS = 'an http(s) address of up to 2,048 characters';
const address = z
  .url({ protocol: /^https?$/, ...expecting(ADDRESS) })
  .max(2048)
  .refine((url) => /^https?:\/\//i.test(url) && url.isWellFormed(), `must be ${ADDRESS}`)
  .nullish();

const details = z.object({
  type: z.literal('product.set'),
  ...listing,
  name: displayName.nullish(),
  parentId: id.nullish(),
  categories: z
    .array(id, expecting(`an array of up to ${MAX_CATEGORIES} ids`))
    .max(MAX_CATEGORIES)
    .nullish(),
  url: address,
  imageUrl: address,
  implied: z
    .boolean(expecting('true or false'))
    .nullish()
    .describe('Inferred from an order: loses to all details that were set'),
});

export const delistQueue = defineQueue({
  name: 'delist',
  schemas: {
    delist: z.object({ type: z.literal('delist'), ...listing }),
    relist: z.object({ type: z.literal('relist'), ...listing }),
    'product.set': details,
  },
  subject: ['sellerId', 'productId'],
});

export type OrderEvent = Received<EventOf<typeof purchaseQueue>>;
export type ProductEvent = Received<EventOf<typeof delistQueue>>;
export type DetailsEvent = Received<z.output<typeof details>>;
