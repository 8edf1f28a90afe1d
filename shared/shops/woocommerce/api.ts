import { createHmac, randomBytes } from 'node:crypto';
import { z } from 'zod';
import { messageOf, OrdertallyError } from '../../runtime/errors.js';
import { parseKeepingDigits } from '../../runtime/events/json-text.js';
import { platformId } from '../events.js';
import type { WooSettings } from '../settings.js';

const MAX_REPLY_BYTES = 16 * 2 ** 20;
const MAX_RETRY_AFTER_MS = 86_400_000;

/** The shop did not answer as it should. The message is shown to operators: it holds no query and none of the reply. */
export class ShopError extends OrdertallyError {
  override name = 'ShopError';
  status?: number;
  /** WordPress's name for the error. */
  code?: string | undefined;
  retryAfterMs?: number;
}

export type Query = Record<string, string | number | boolean | undefined>;

const percent = (text: string): string =>
  encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);

const queryString = (query: Query): string =>
  Object.keys(query)
    .filter((name) => query[name] !== undefined)
    .sort()
    .map((name) => `${name}=${percent(`${query[name]}`)}`)
    .join('&');

/** One-legged OAuth 1.0a, the only way in that WooCommerce has over plain HTTP. */
function signed(address: string, query: Query, { key, keySecret }: WooSettings): Query {
  const all = {
    ...query,
    oauth_consumer_key: key,
    oauth_nonce: randomBytes(16).toString('hex'),
    oauth_signature_method: 'HMAC-SHA256',
    oauth_timestamp: Math.floor(Date.now() / 1000),
  };
  const text = `GET&${percent(address)}&${percent(queryString(all))}`;
  return { ...all, oauth_signature: createHmac('sha256', `${keySecret}&`).update(text).digest('base64') };
}

/** Undefined if it is not JSON. */
async function readJson({ body }: Response): Promise<unknown> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > MAX_REPLY_BYTES) throw new Error(`the reply is larger than ${MAX_REPLY_BYTES / 2 ** 20} MB`);
    chunks.push(chunk);
  }
  try {
    return parseKeepingDigits(new TextDecoder().decode(Buffer.concat(chunks)));
  } catch {
    return undefined;
  }
}

const errorBody = z.object({ code: z.string().regex(/^(woocommerce|rest)_[a-z_]{1,60}$/) });

function refusalOf(path: string, { status, headers, url }: Response, body: unknown): ShopError {
  const code = errorBody.safeParse(body).data?.code;
  const location = headers.get('location');
  let advice = '';
  if (location && URL.canParse(location, url))
    advice = `; it redirects to ${new URL(location, url).origin}, so connect with the shop's final address`;
  else if (status === 401) advice = '; check the key and its secret, and that the key may read';
  else if (status < 300) advice = ', but not in JSON; check the address, and that permalinks are not "Plain"';
  else if (status === 404) advice = '; check the address, and that permalinks are not "Plain"';
  const error = new ShopError(`the shop answered ${status}${code ? ` (${code})` : ''} for ${path}${advice}`);
  const after = headers.get('retry-after') ?? '';
  const waitMs = /^\d+$/.test(after) ? 1000 * Number(after) : Date.parse(after) - Date.now();
  return Object.assign(error, { status, code, retryAfterMs: Math.min(waitMs || 0, MAX_RETRY_AFTER_MS) });
}

/** How far a list has been read, in ascending order of id. */
export interface Place {
  /** How many items came up to `lastId`, when it was last seen. */
  position: number;
  lastId?: string;
}

export const START: Place = { position: 0 };

export interface Page {
  items: Item[];
  /** Undefined at the end. */
  next: Place | undefined;
}

const item = z.looseObject({ id: platformId });
export type Item = z.output<typeof item>;

/** The page that starts as little as possible before `position`. */
function pageOver(position: number, most: number): { page: number; per_page: number } {
  const pages = Array.from({ length: most / 2 }, (_, less) => ({
    page: Math.floor(Math.max(0, position - 1) / (most - less)) + 1,
    per_page: most - less,
  }));
  return pages.reduce((best, each) => (each.page * each.per_page > best.page * best.per_page ? each : best));
}

/** Reads one shop's REST API. */
export class WooApi {
  constructor(
    private readonly settings: WooSettings,
    private readonly timeoutMs: number,
    private readonly stop?: AbortSignal,
  ) {}

  async get(path: string, query: Query = {}): Promise<unknown> {
    const { url, key, keySecret } = this.settings;
    const [address, isSecure] = [`${url}/wp-json${path}`, url.startsWith('https:')];
    const headers: Record<string, string> = { accept: 'application/json', 'user-agent': 'ordertally' };
    if (isSecure) headers.authorization = `Basic ${Buffer.from(`${key}:${keySecret}`).toString('base64')}`;
    const target = `${address}?${queryString(isSecure ? query : signed(address, query, this.settings))}`;

    this.stop?.throwIfAborted();
    const request = new AbortController();
    const abort = (): void => request.abort(new Error(`no whole reply within ${this.timeoutMs / 1000} s`));
    const timer = setTimeout(abort, this.timeoutMs);
    this.stop?.addEventListener('abort', abort);
    let response: Response;
    let body: unknown;
    try {
      // No redirect is followed, so the credentials go to no other address.
      response = await fetch(target, { headers, redirect: 'manual', signal: request.signal });
      body = await readJson(response);
    } catch (error) {
      this.stop?.throwIfAborted();
      throw new ShopError(
        `could not read ${path} from the shop: ${messageOf((error as Error).cause ?? error)}`,
      );
    } finally {
      clearTimeout(timer);
      this.stop?.removeEventListener('abort', abort);
    }
    if (response.status !== 200 || body === undefined) throw refusalOf(path, response, body);
    return body;
  }

  /** Null only if WooCommerce says with `goneCode` that there is none. Any other 404 may be a broken site. */
  async one(path: string, query: Query, goneCode: string): Promise<Item | null> {
    try {
      const { data } = item.safeParse(await this.get(path, query));
      if (data) return data;
      throw new ShopError(`the shop's reply for ${path} has no id`);
    } catch (error) {
      if (error instanceof ShopError && error.status === 404 && error.code === goneCode) return null;
      throw error;
    }
  }

  async list(path: string, query: Query): Promise<Item[]> {
    const { data } = z.array(item).safeParse(await this.get(path, query));
    if (!data) throw new ShopError(`the shop's reply for ${path} is not a list`);
    return data;
  }

  /**
   * The items after a place. Pages shift when an earlier item leaves the list, so each must overlap what has been
   * read; if it does not, the next starts further back. An item that is in the list throughout is never missed.
   */
  async page(path: string, query: Query, { position, lastId }: Place, most = 100): Promise<Page> {
    const { page, per_page } = pageOver(position, most);
    const found = await this.list(path, { ...query, orderby: 'id', order: 'asc', page, per_page });
    const items = found.filter(({ id }) => lastId === undefined || BigInt(id) > BigInt(lastId));
    const before = (page - 1) * per_page;
    if (page > 1 && items.length === found.length) return { items: [], next: { position: before, lastId } };
    if (found.length < per_page) return { items, next: undefined };
    return { items, next: { position: before + per_page, lastId: items.at(-1)?.id ?? lastId } };
  }

  /** For a list that is short by nature. */
  async all(path: string, query: Query): Promise<Item[]> {
    const all: Item[] = [];
    for (let [place, pages]: [Place | undefined, number] = [START, 0]; place; pages++) {
      if (pages === 200) throw new ShopError(`the shop's list for ${path} does not end`);
      const { items, next } = await this.page(path, query, place);
      all.push(...items);
      place = next;
    }
    return all;
  }
}
