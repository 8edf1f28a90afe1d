import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';

export const KEYS = { key: 'ck_tea', keySecret: 'cs_leaves', secret: 'hook-secret' };
export const BUYER = 'buyer@example.com';

const gmt = (ms) => new Date(ms).toISOString().slice(0, 19);
const missing = (what) => [404, { code: `woocommerce_rest_${what}_invalid_id` }];

export const line = (product_id, quantity, total, variation_id = 0) => ({
  name: `Item ${variation_id || product_id}`,
  product_id,
  variation_id,
  quantity,
  total,
});

/** A WooCommerce shop on loopback, whose orders and products a test changes. It does not check signatures. */
export async function standIn(certificate?) {
  const shop = {
    url: '',
    orders: new Map(),
    products: new Map(),
    categories: [],
    zone: { timezone_string: 'Europe/Berlin', gmt_offset: 1 },
    requests: [],
    dropsAuthorization: false,
    /** Sees each request first, and returns true if it takes it over. */
    intercept: (_url, _response): unknown => false,
    /** Adds or changes an order. With `undated`, as for an edit of its lines, it does not count as modified. */
    order(id, changes = {}, { undated = false } = {}) {
      const fresh = {
        id,
        status: 'processing',
        currency: 'EUR',
        date_created_gmt: gmt(Date.now()),
        refunds: [],
      };
      const dated = !undated && { date_modified_gmt: gmt(Date.now()) };
      shop.orders.set(id, {
        ...fresh,
        created_via: 'checkout',
        billing: { email: BUYER, country: 'DE' },
        shipping: { country: '' },
        ...shop.orders.get(id),
        ...dated,
        ...changes,
      });
    },
    product(id, changes = {}) {
      const fresh = { id, type: 'simple', status: 'publish', name: `Item ${id}`, categories: [], images: [] };
      shop.products.set(id, {
        ...fresh,
        ...shop.products.get(id),
        date_modified_gmt: gmt(Date.now()),
        ...changes,
      });
    },
    async stop() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };

  function list(all, query) {
    const { status = 'any', include, modified_after: after = '', page = 1, per_page = 10 } = query;
    if (per_page > 100 || after.endsWith('Z')) return [400, { code: 'rest_invalid_param' }];
    const found = [...all]
      .filter((item) => (item.status === 'trash') === (status === 'trash'))
      .filter((item) => !include || include.split(',').includes(`${item.id}`))
      .filter((item) => !after || item.date_modified_gmt > after)
      .sort((a, b) => (query.order === 'asc' ? a.id - b.id : b.id - a.id));
    const shown = found.slice((page - 1) * per_page, page * per_page).filter((item) => !item.isBroken);
    return [200, shown, { 'x-wp-totalpages': Math.ceil(found.length / per_page) }];
  }

  function answer(path, query, authorization = '') {
    if (path === '/') return [200, shop.zone];
    const key = query.oauth_consumer_key ?? query.consumer_key ?? atob(authorization.slice(6)).split(':')[0];
    if (key !== KEYS.key)
      return [401, { code: `woocommerce_rest_${key ? 'authentication_error' : 'cannot_view'}` }];
    const [kind, id, part] = path.split('/').slice(3);
    const summed = (order) => ({ ...order, refunds: order.refunds.map(({ id }) => ({ id })) });
    const products = (parent) =>
      [...shop.products.values()].filter(({ parent_id = 0 }) => parent_id === parent);
    if (kind === 'data') return [200, { code: 'EUR' }];
    if (kind === 'orders') {
      const order = shop.orders.get(Number(id));
      if (!id) return list([...shop.orders.values()].map(summed), query);
      if (part) return list(order?.refunds ?? [], query);
      return order ? [200, summed(order)] : missing('shop_order');
    }
    if (id === 'categories') return list(shop.categories, query);
    if (!id || part) return list(products(Number(id ?? 0)), query);
    return shop.products.has(Number(id)) ? [200, shop.products.get(Number(id))] : missing('product');
  }

  async function serve(request, response) {
    const url = new URL(request.url, shop.url);
    shop.requests.push(url);
    if (await shop.intercept(url, response)) return;
    const [status, body, headers] = answer(
      url.pathname.replace('/wp-json', ''),
      Object.fromEntries(url.searchParams),
      shop.dropsAuthorization ? '' : request.headers.authorization,
    );
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
  }
  const server = certificate ? createSecureServer(certificate, serve) : createServer(serve);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  shop.url = `http${certificate ? 's' : ''}://127.0.0.1:${server.address().port}`;
  return shop;
}
