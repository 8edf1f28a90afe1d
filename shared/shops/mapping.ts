/** What all platforms use to turn their orders and products into events. */
import Big from 'big.js';
import { z } from 'zod';
import { delistQueue, purchaseQueue } from '../rankings/events.js';
import { InvalidInputError, invalidField } from '../runtime/errors.js';
import { type InputOf, parseEvent } from '../runtime/events/events.js';
import { expecting } from '../runtime/events/fields.js';
import type { shopQueue } from './events.js';

export type ProductEvent = InputOf<typeof delistQueue>;
export type Outgoing = InputOf<typeof purchaseQueue> | ProductEvent | InputOf<typeof shopQueue>;

/** Resolves once the events are queued. */
export type Send = (events: Outgoing[]) => Promise<unknown>;

export interface Line {
  productId: string;
  name?: string | null | undefined;
  quantity: number;
  amount: number;
}

export interface Sale {
  occurredAt: string;
  lines: Line[];
  currency?: string | undefined;
  attributes?: Record<string, string> | undefined;
}

/** A product as it now stands. */
export interface ProductRead {
  details: Extract<ProductEvent, { type: 'product.set' }> & { sellerId: string; productId: string };
  /** Undefined leaves its listing alone. */
  listed?: boolean | undefined;
}

export function productEvents({ details, listed }: ProductRead, occurredAt: string): ProductEvent[] {
  const { sellerId, productId } = details;
  const listing = { type: listed ? 'relist' : 'delist', sellerId, productId, occurredAt } as const;
  return [{ ...details, occurredAt }, ...(listed === undefined ? [] : [listing])];
}

/** One line for each product that was sold, with the refunded lines, which are negative, added to it. Never below 0. */
export function netLines(sold: Line[], refunded: Line[] = []): Line[] {
  const sums = new Map<string, Line>();
  for (const line of sold)
    if (!sums.has(line.productId)) sums.set(line.productId, { ...line, quantity: 0, amount: 0 });
  for (const { productId, quantity, amount } of [...sold, ...refunded]) {
    // A refund may be of a line that has since been removed.
    const sum = sums.get(productId);
    if (!sum) continue;
    sum.quantity += quantity;
    sum.amount += amount;
  }
  return [...sums.values()].map((sum) => ({
    ...sum,
    quantity: Math.max(0, sum.quantity),
    amount: Math.max(0, sum.amount),
  }));
}

export function required<T>(field: string, value: T | null | undefined): T {
  if (value === null || value === undefined) throw invalidField(field, 'is required');
  return value;
}

/** The error for an order that is not in its seller's currency, if it is not. */
export function otherCurrency(stated?: string | null, own?: string | null): InvalidInputError | undefined {
  if (!stated || !own || stated === own) return undefined;
  return invalidField('currency', `is ${stated}, but the seller's is ${own}, and nothing is converted`);
}

export const text = z.string(expecting('a string'));

export const amount = z
  .union([z.string(), z.number()], expecting('a decimal amount'))
  .refine((value) => /^-?\d{1,18}(\.\d{1,20})?$/.test(`${value}`), 'must be a decimal amount')
  .transform((value) => new Big(value));

export const minorUnits = (major: Big, decimals: number): number =>
  Number(major.times(10 ** decimals).toFixed(0, Big.roundHalfUp));

/** A link that the catalogue would refuse is left out: it is not worth losing the product's details for. */
export const link = delistQueue.schemas['product.set'].shape.url.catch(null);

const SCHEMAS = { ...purchaseQueue.schemas, ...delistQueue.schemas };

/** Throws what the workers would refuse, while it is still known which order is at fault. */
export function checkEvents(events: Outgoing[]): void {
  const issues = events.flatMap((event) => parseEvent(SCHEMAS, event).issues ?? []);
  if (issues.length > 0) throw new InvalidInputError(issues);
}

type JsonSchema = z.core.JSONSchema.JSONSchema;

function keep(schema: JsonSchema, value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  const { properties = {}, items } = schema.anyOf?.find((each) => each.properties ?? each.items) ?? schema;
  if (Array.isArray(value)) return items ? value.map((item) => keep(items as JsonSchema, item)) : [];
  const known = Object.entries(properties).filter(([name]) => name in value);
  return Object.fromEntries(
    known.map(([name, inner]) => [name, keep(inner as JsonSchema, Reflect.get(value, name))]),
  );
}

/** The parts of a body that a schema reads, valid or not. The rest may be about the buyer, and is never stored. */
export const fieldsRead = (schema: z.ZodType, body: unknown): unknown =>
  keep(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }), body);

/** A name that serves as an id, cut to an id's length. */
export function asId(name: string): string {
  const { read } = new TextEncoder().encodeInto(name, new Uint8Array(256));
  return name.slice(0, read).toWellFormed();
}
