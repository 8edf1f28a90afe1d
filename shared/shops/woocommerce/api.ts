import { createHmac, randomBytes } from 'node:crypto';
import { z } from 'zod';
import { currency } from '../../runtime/events/fields.js';
import { timeZone } from '../../runtime/events/time-zone.js';
import type { ShopFacts } from '../adapter.js';
import { platformId } from '../events.js';
import { badReply, type Limits, type Reply, request, ShopError } from '../http.js';
import type { WooSettings } from '../schemas.js';

type Query = Record<string, string | number | boolean | undefined>;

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

const errorBody = z.object({ code: z.string().regex(/^(woocommerce|rest)_[a-z_]{1,60}$/) });
const codeOf = ({ body }: Reply): string | undefined => errorBody.safeParse(body).data?.code;

function adviceFor(status: number): string {
  if (status === 401) return '; check the key and its secret, and that the key may read';
  const address = '; check the address, and that permalinks are not "Plain"';
  return status < 300 ? `, but not in JSON${address}` : status === 404 ? address : '';
}

/** The shops whose host drops the `Authorization` header. */
const headerless = new Set<string>();

/** How far a list has been read, in ascending order of id. */
export interface Place {
  /** How many items came up to `lastId`, when it was last seen. */
  position: number;
  lastId?: string;
}

export const START: Place = { position: 0 };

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

const site = z.object({ timezone_string: z.string().nullish(), gmt_offset: z.coerce.number().optional() });

function zoneOf(index: unknown): string | undefined {
  const { timezone_string: name, gmt_offset: hours = Number.NaN } = site.safeParse(index).data ?? {};
  // These zones' signs are the reverse of their offsets'.
  const fixed = hours === 0 ? 'UTC' : `Etc/GMT${hours > 0 ? '-' : '+'}${Math.abs(hours)}`;
  return timeZone.safeParse(name || fixed).data;
}

/** Reads one shop's REST API. */
export class WooApi {
  constructor(
    private readonly settings: WooSettings,
    private readonly limits: Limits,
  ) {}

  async #ask(path: string, query: Query): Promise<Reply> {
    const { url, key, keySecret } = this.settings;
    const address = `${url}/wp-json${path}`;
    const ask = (all: Query, headers = {}): Promise<Reply> =>
      request(path, `${address}?${queryString(all)}`, { headers }, this.limits);
    if (!url.startsWith('https:')) return ask(signed(address, query, this.settings));

    if (!headerless.has(url)) {
      const reply = await ask(query, {
        authorization: `Basic ${Buffer.from(`${key}:${keySecret}`).toString('base64')}`,
      });
      // With that code WooCommerce says that it got the key.
      if (reply.response.status !== 401 || codeOf(reply) === 'woocommerce_rest_authentication_error')
        return reply;
    }
    // WooCommerce's way for such hosts. It comes second, since the host may log the address.
    const reply = await ask({ ...query, consumer_key: key, consumer_secret: keySecret });
    if (reply.response.ok) headerless.add(url);
    if (reply.response.status === 401) headerless.delete(url);
    return reply;
  }

  async get(path: string, query: Query = {}): Promise<Reply> {
    const reply = await this.#ask(path, query);
    const { status } = reply.response;
    if (status === 200 && reply.body !== undefined) return reply;
    throw badReply(path, reply.response, adviceFor(status), codeOf(reply));
  }

  /** Null only if WooCommerce says with `goneCode` that there is none. Any other 404 may be a broken site. */
  async one(path: string, query: Query, goneCode: string): Promise<Item | null> {
    try {
      const { data } = item.safeParse((await this.get(path, query)).body);
      if (data) return data;
      throw new ShopError(`the shop's reply for ${path} has no id`);
    } catch (error) {
      if (error instanceof ShopError && error.status === 404 && error.code === goneCode) return null;
      throw error;
    }
  }

  async list(path: string, query: Query): Promise<{ found: Item[]; pages: number | undefined }> {
    const { body, response } = await this.get(path, query);
    const { data } = z.array(item).safeParse(body);
    if (!data) throw new ShopError(`the shop's reply for ${path} is not a list`);
    return { found: data, pages: Number(response.headers.get('x-wp-totalpages')) || undefined };
  }

  /**
   * The items after a place. Pages shift when an earlier item leaves the list, so each must overlap what has been
   * read; if it does not, the next starts further back. An item that is in the list throughout is never missed.
   */
  async page(
    path: string,
    query: Query,
    { position, lastId }: Place,
    most = 100,
  ): Promise<{ items: Item[]; next?: Place | undefined }> {
    const { page, per_page } = pageOver(position, most);
    const { found, pages } = await this.list(path, { ...query, orderby: 'id', order: 'asc', page, per_page });
    const items = found.filter(({ id }) => lastId === undefined || BigInt(id) > BigInt(lastId));
    const before = (page - 1) * per_page;
    // WooCommerce leaves out of a page what it cannot load, so a short page need not be the last, nor overlap.
    const isLast = pages ? page >= pages : found.length < per_page;
    const hasGaps = !isLast && found.length < per_page;
    if (page > 1 && items.length === found.length && !hasGaps)
      return { items: [], next: { position: before, lastId } };
    if (isLast) return { items };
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

  /** Shows that the address is a WooCommerce whose orders the key may read, and gives its currency and zone. */
  async facts(): Promise<ShopFacts> {
    await this.list('/wc/v3/orders', { per_page: 1, _fields: 'id' });
    const { body } = await this.get('/wc/v3/data/currencies/current');
    const code = z.object({ code: currency }).safeParse(body).data?.code;
    if (!code) throw new ShopError("the shop's currency is not one of ISO 4217");
    // The index takes no key, and many sites close it to visitors. The zone must then be given.
    const address = `${this.settings.url}/wp-json/?_fields=timezone_string,gmt_offset`;
    const index = await request('/', address, {}, this.limits).catch(() => undefined);
    return { currency: code, timeZone: zoneOf(index?.body) };
  }
}
