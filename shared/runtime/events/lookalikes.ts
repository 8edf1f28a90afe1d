import { z } from 'zod';

/** The client sets this where it stamps a time beside a lookalike, so that the worker still warns. */
export const STAMPED = 'occurredAtStamped';

/** What other systems call a field. Mere variants of spelling need not be listed. */
const SYNONYMS: Record<string, string[]> = {
  occurredAt: ['timestamp', 'time', 'date', 'createdAt', 'placedAt', 'orderedAt'],
  amount: ['price', 'unitPrice', 'total', 'subtotal', 'lineTotal', 'totalPrice', 'revenue'],
  revision: ['version', 'rev'],
  name: ['title', 'productName'],
  user: ['userId', 'username'],
  item: ['itemId', 'productId'],
  direction: ['dir', 'vote'],
};
const MAX_NAME_LENGTH = 40;
const MAX_REMEMBERED = 1000;
/** In a shorter name, one other letter makes another word. */
const MIN_TYPO_LENGTH = 6;

/** A name without its case, punctuation and plural. */
const plain = (name: string): string => name.toLowerCase().replace(/[\W_]|s$/g, '');

/** Whether one letter was added, dropped or changed, or two were swapped. */
function isTypo(a: string, b: string): boolean {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  const agree = (skipA: number, skipB: number): boolean => a.slice(at + skipA) === b.slice(at + skipB);
  const swapped = a[at] === b[at + 1] && a[at + 1] === b[at] && agree(2, 2);
  return swapped || agree(1, 0) || agree(0, 1) || agree(1, 1);
}

function resembles(given: string, field: string): boolean {
  const name = plain(given);
  if ([field, ...(SYNONYMS[field] ?? [])].some((each) => plain(each) === name)) return true;
  return field.length >= MIN_TYPO_LENGTH && isTypo(name, plain(field));
}

export interface Lookalike {
  /** Where the unknown field is, such as `lines[0].price`. */
  path: string;
  /** The missing field that it resembles. */
  field: string;
}

type Data = Record<string, unknown>;
type JsonSchema = z.core.JSONSchema.JSONSchema;

/** The fields of one kind of object, and of the objects in its arrays. */
class Shape {
  readonly #fields: string[];
  readonly #lists: { name: string; shape: Shape }[] = [];
  /** The field that each name resembles, or null. One look here is all that an ordinary field costs. */
  readonly #resembled = new Map<string, string | null>();

  constructor({ properties = {} }: JsonSchema) {
    this.#fields = Object.keys(properties);
    for (const [name, property] of Object.entries(properties as Record<string, JsonSchema>)) {
      const items = (property.anyOf ?? [property]).find((each) => each.items)?.items as JsonSchema;
      if (items?.properties) this.#lists.push({ name, shape: new Shape(items) });
    }
  }

  /** Of a list, only the first item at fault is named. */
  find(data: Data): Lookalike[] {
    const found: Lookalike[] = [];
    for (const path in data) {
      const field = this.#resembles(path);
      if (field === null || found.some((each) => each.field === field)) continue;
      if (data[field] == null || (field === 'occurredAt' && data[STAMPED] === true))
        found.push({ path, field });
    }
    for (const { name, shape } of this.#lists) {
      const items = (data[name] ?? []) as Data[];
      const at = items.findIndex((item) => shape.find(item).length > 0);
      if (at < 0) continue;
      for (const { path, field } of shape.find(items[at] as Data))
        found.push({ path: `${name}[${at}].${path}`, field });
    }
    return found;
  }

  /** Deletes the unknown fields. A lookalike keeps its name, with no value, so that the worker can warn of it. */
  strip(data: Data): void {
    for (const name in data) {
      if (this.#fields.includes(name) || (name === STAMPED && data[name] === true)) continue;
      if (this.#resembles(name) === null) delete data[name];
      else data[name] = null;
    }
    for (const { name, shape } of this.#lists)
      for (const item of (data[name] ?? []) as Data[]) shape.strip(item);
  }

  #resembles(name: string): string | null {
    const known = this.#resembled.get(name);
    if (known !== undefined) return known;
    if (name.length > MAX_NAME_LENGTH) return null;
    const candidates = this.#fields.includes(name) ? [] : this.#fields;
    const field = candidates.find((each) => resembles(name, each)) ?? null;
    if (this.#resembled.size >= MAX_REMEMBERED) this.#resembled.clear();
    this.#resembled.set(name, field);
    return field;
  }
}

const shapes = new WeakMap<z.ZodType, Shape>();

function shapeOf(schema: z.ZodType): Shape {
  let shape = shapes.get(schema);
  if (!shape) {
    shape = new Shape(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }));
    shapes.set(schema, shape);
  }
  return shape;
}

/** The unknown fields of a valid event that look like known ones that it lacks. */
export const findLookalikes = (schema: z.ZodType, data: unknown): Lookalike[] =>
  shapeOf(schema).find(data as Data);

/** Takes the values of unknown fields out of a valid event: they may be personal, and a job can be kept for weeks. */
export const stripUnknownFields = (schema: z.ZodType, data: unknown): void =>
  shapeOf(schema).strip(data as Data);

export const describeLookalikes = (found: Lookalike[]): string =>
  found.map(({ path, field }) => `${path}: is not a field and was ignored; did you mean ${field}?`).join(' ');
