/** What every platform's mapping shares. */
import Big from 'big.js';
import { z } from 'zod';
import { delistQueue, purchaseQueue } from '../rankings/events.js';
import { decimalsOf } from '../rankings/sellers/currency.js';
import { InvalidInputError } from '../runtime/errors.js';
import { type InputOf, parseEvent } from '../runtime/events/events.js';
import { expecting } from '../runtime/events/fields.js';
import type { Config } from '../runtime/process/config.js';
import type { shopQueue } from './events.js';
import type { Fields } from './stored.js';

export type OrderInput = InputOf<typeof purchaseQueue>;
export type ProductInput = InputOf<typeof delistQueue>;
export type Outgoing = OrderInput | ProductInput | InputOf<typeof shopQueue>;

/** Resolves once the events are queued. */
export type Send = (events: Outgoing[]) => Promise<unknown>;

/** What a mapping must know of the seller. */
export interface Terms {
  sellerId: string;
  currency: string | undefined;
  decimals: number;
}

export function termsOf(sellerId: string, fields: Fields, config: Config): Terms {
  const currency = fields.currency ?? config.CURRENCY;
  return { sellerId, currency, decimals: decimalsOf(currency, config.CURRENCY_DECIMALS) };
}

export const refusal = (field: string, message: string): InvalidInputError =>
  new InvalidInputError([{ field, message }]);

export function checkCurrency(stated: string | null | undefined, { currency }: Terms): void {
  if (stated && currency && stated !== currency)
    throw refusal('currency', `is ${stated}, but the seller's is ${currency}, and nothing is converted`);
}

const AMOUNT = 'a decimal amount';

export const amount = z
  .union([z.string(), z.number()], expecting(AMOUNT))
  .refine((value) => /^-?\d{1,18}(\.\d{1,20})?$/.test(`${value}`), `must be ${AMOUNT}`)
  .transform((value) => new Big(value));

export const minorUnits = (major: Big, { decimals }: Terms): number =>
  Number(major.times(10 ** decimals).toFixed(0, Big.roundHalfUp));

/** A link that the catalogue would refuse is left out: it is not worth losing the entry for. */
export const link = delistQueue.schemas['product.set'].shape.url.catch(null);

const SCHEMAS = { ...purchaseQueue.schemas, ...delistQueue.schemas };

/** Throws what the workers would refuse, while it is still known which order is at fault. */
export function checkEvents(events: (OrderInput | ProductInput)[]): void {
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

/** The parts of a body that a schema reads, valid or not. The rest may be about the buyer. */
export const fieldsRead = (schema: z.ZodType, body: unknown): unknown =>
  keep(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }), body);

/** A name that serves as an id, cut to an id's length. */
export function asId(name: string): string {
  const { read } = new TextEncoder().encodeInto(name, new Uint8Array(256));
  return name.slice(0, read).toWellFormed();
}
