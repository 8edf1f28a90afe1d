/** Shopify's Admin GraphQL API: its tokens and its limits on cost. */
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { ShopFacts } from '../adapter.js';
import { badReply, type Limits, type Reply, request, ShopError } from '../http.js';

export const API_VERSION = '2026-10';

/** A query is tried this often while Shopify throttles it, finds it too costly or refuses its token. */
const ATTEMPTS = 8;
const MAX_WAIT_MS = 20_000;
/** A token is renewed this long before it expires. */
const RENEW_EARLY_MS = 60_000;
const FULL_PAGE = 100;

const grant = z.object({ access_token: z.string().regex(/^[!-~]+$/), expires_in: z.number().optional() });

const errorDetails = z.object({ code: z.string(), cost: z.number(), maxCost: z.number() }).partial();
const queryError = z.object({ path: z.array(z.unknown()).nullish(), extensions: errorDetails.optional() });
const queryCost = z.object({
  requestedQueryCost: z.number(),
  throttleStatus: z.object({ currentlyAvailable: z.number(), restoreRate: z.number() }),
});
const answer = z.object({
  data: z.unknown().optional(),
  errors: z.array(queryError).default([]),
  extensions: z.object({ cost: queryCost }).optional().catch(undefined),
});

const SIXTY_DAYS =
  'The app lacks the scope read_all_orders, so Shopify shows it only the orders of the last 60 days. Older ones are not read or checked.';

/** What is worth keeping from one query to the next. */
export class Access {
  token = '';
  expiresAt = 0;
  /** When the shop will have the points for another query like the last. */
  readyAt = 0;
  /** For each query that was too costly, the page size that it takes. */
  readonly pageSizes = new Map<string, number>();
}

export class ShopifyApi {
  constructor(
    private readonly credentials: Record<'url' | 'key' | 'keySecret', string>,
    private readonly limits: Limits,
    private readonly access = new Access(),
  ) {}

  /** Gives the answer's `data`, whole or not at all. A query's `$first` is set to what Shopify's limit on cost allows. */
  async query<Data>(what: string, query: string, variables: object = {}): Promise<Data> {
    const { access } = this;
    let failure: ShopError | undefined;
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const waitMs = Math.min(access.readyAt - Date.now(), MAX_WAIT_MS);
      if (waitMs > 0) await sleep(waitMs, undefined, { signal: this.limits.signal });
      const isNewToken = Date.now() >= access.expiresAt;
      if (isNewToken) await this.#renewToken();

      const first = query.includes('$first') ? (access.pageSizes.get(query) ?? FULL_PAGE) : undefined;
      const { response, body } = await this.#post(
        what,
        `api/${API_VERSION}/graphql.json`,
        { query, variables: { ...variables, first } },
        { 'x-shopify-access-token': access.token },
      );
      if (response.status === 401) access.expiresAt = 0;
      const parsed = response.ok ? answer.safeParse(body).data : undefined;
      if (!parsed) {
        failure = badReply(what, response, response.ok ? ", but not as Shopify's API does" : '');
        if (response.status === 401 && !isNewToken) continue;
        break;
      }

      const cost = parsed.extensions?.cost;
      const lacking = cost ? cost.requestedQueryCost - cost.throttleStatus.currentlyAvailable : 0;
      access.readyAt = Date.now() + (1000 * lacking) / (cost?.throttleStatus.restoreRate || 1);
      // An app that may not see addresses is given the rest of the order.
      const error = parsed.errors.find(
        ({ path, extensions }) => !(extensions?.code === 'ACCESS_DENIED' && /_address\b/.test(`${path}`)),
      );
      if (!error && parsed.data) return parsed.data as Data;

      const { code, cost: asked, maxCost } = error?.extensions ?? {};
      const advice =
        code === 'ACCESS_DENIED' ? '; the app needs the scopes read_orders and read_products' : '';
      failure = badReply(what, response, advice, code?.match(/^\w{1,40}$/)?.[0] ?? 'with an error');
      if (code === 'THROTTLED') {
        if (lacking <= 0) access.readyAt = Date.now() + 1000;
        Object.assign(failure, { status: 429, retryAfterMs: access.readyAt - Date.now() });
      } else if (code === 'MAX_COST_EXCEEDED' && first && first > 1) {
        const share = asked && maxCost ? Math.min(maxCost / asked, 0.5) : 0.5;
        access.pageSizes.set(query, Math.max(1, Math.floor(first * share)));
      } else break;
    }
    throw failure;
  }

  /** What the shop says of itself and of the app. It throws if the app may not read orders and products. */
  async facts(): Promise<ShopFacts & { seesAllOrders: boolean }> {
    const { shop, app } = await this.query<{
      shop: { ianaTimezone: string; currencyCode: string };
      app: { accessScopes: { handle: string }[] };
    }>(
      'its settings',
      '{ shop { ianaTimezone currencyCode } app: currentAppInstallation { accessScopes { handle } } }',
    );
    // Permission to write includes reading.
    const scopes = app.accessScopes.map(({ handle }) => handle.replace(/^write_/, 'read_'));
    const missing = ['read_orders', 'read_products'].filter((scope) => !scopes.includes(scope));
    if (missing.length > 0)
      throw Object.assign(new ShopError(`the app needs the scope ${missing.join(' and ')}`), { status: 401 });
    const seesAllOrders = scopes.includes('read_all_orders');
    const notice = seesAllOrders ? undefined : SIXTY_DAYS;
    return { timeZone: shop.ianaTimezone, currency: shop.currencyCode, notice, seesAllOrders };
  }

  /** The client-credentials grant. */
  async #renewToken(): Promise<void> {
    const [what, { key, keySecret }] = ['an access token', this.credentials];
    const { response, body } = await this.#post(what, 'oauth/access_token', {
      grant_type: 'client_credentials',
      client_id: key,
      client_secret: keySecret,
    });
    const granted = response.ok ? grant.safeParse(body).data : undefined;
    if (!granted && [400, 401, 403].includes(response.status)) {
      const advice = "; check the app's client id and secret, and that it is installed in this shop";
      throw Object.assign(badReply(what, response, advice), { status: 401 });
    }
    if (!granted)
      throw badReply(what, response, "; the address must be the shop's own, like https://name.myshopify.com");
    this.access.token = granted.access_token;
    this.access.expiresAt = Date.now() + 1000 * (granted.expires_in ?? Infinity) - RENEW_EARLY_MS;
  }

  #post(what: string, path: string, body: object, more: Record<string, string> = {}): Promise<Reply> {
    const headers = { 'content-type': 'application/json', ...more };
    const init = { method: 'POST', headers, body: JSON.stringify(body) };
    return request(what, `${this.credentials.url}/admin/${path}`, init, this.limits);
  }
}
