import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import {
  execute,
  GraphQLError,
  getNamedType,
  isLeafType,
  NoDeprecatedCustomRule,
  parse,
  specifiedRules,
  validate,
  valueFromASTUntyped,
} from 'graphql';
import { API_VERSION } from '../../shared/shops/shopify/api.js';
import { schema } from './shopify-schema.js';

export const APP = { key: 'app-id', keySecret: 'app-secret' };

const SIXTY_DAYS = 60 * 86_400_000;
const gid = (type, id) => `gid://shopify/${type}/${id}`;
const idIn = (text) => text.split('/').at(-1);
const bag = ({ shop_money, presentment_money }) => ({
  shopMoney: shop_money,
  presentmentMoney: presentment_money,
});
const media = (image) => image && { __typename: 'MediaImage', preview: { image: { url: image.src } } };

/** Shopify's documented prices: a point for an object, and for a connection 2 and what `first` of its items cost. */
function costOf(type, { selections }, variables, weigh) {
  let total = 0;
  for (const field of selections) {
    const inner = getNamedType(type.getFields()[field.name.value].type);
    if (isLeafType(inner) || field.name.value === 'pageInfo') continue;
    const children = costOf(inner, field.selectionSet, variables, weigh);
    const first = field.arguments.find(({ name }) => name.value === 'first');
    const isConnection = inner.name.endsWith('Connection');
    total += isConnection ? 2 + weigh(valueFromASTUntyped(first.value, variables)) * children : 1 + children;
  }
  return total;
}

/**
 * A Shopify shop on loopback, which executes queries against the published schema. It holds orders and products in the
 * shape of their deliveries, for a test to change. Its limits are those that Shopify documents.
 */
export async function shopifyStandIn(settings = {}) {
  const shop = {
    url: '',
    orders: new Map(),
    products: new Map(),
    webhooks: [],
    scopes: ['read_orders', 'read_products', 'read_all_orders'],
    tokens: new Set(),
    tokenSeconds: 86_399,
    /** Points a second, of a bucket of 1,000. */
    restoreRate: 1e9,
    mostPaged: 25_000,
    /** How a connection's cost grows with its size. Real shops are reported to charge less than the documented price. */
    weigh: (first) => first,
    findsNames: true,
    hidesAddresses: false,
    /** The code of each error that was given, and `token` for each token. */
    log: [],
    queries: new Set(),
    /** Sees each request first, and returns true if it takes it over. */
    intercept: (_body, _response): unknown => false,
    ...settings,
    async stop() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };

  /** A cursor holds the last item's sort key, and how many came before. */
  function connection(all, { first, after }, keyOf = (_item, index) => `${index}`.padStart(9)) {
    const [last, before] = after ? JSON.parse(atob(after)) : ['', 0];
    if (first > 250) throw new GraphQLError('first cannot exceed 250');
    if (before + first > shop.mostPaged) throw new GraphQLError('Platform limit for pagination exceeded');
    const rest = all
      .map((item, index) => ({ item, key: keyOf(item, index) }))
      .filter(({ key }) => key > last);
    const some = rest.sort((a, b) => (a.key < b.key ? -1 : 1)).slice(0, first);
    const endCursor = btoa(JSON.stringify([some.at(-1)?.key, before + some.length]));
    return { nodes: some.map(({ item }) => item), pageInfo: { hasNextPage: rest.length > first, endCursor } };
  }

  function search(all, args, asNode) {
    const terms = args.query?.split(' OR ').map((term) => {
      const [, since, name] = /^(?:updated_at:>='([\dT:-]+Z)'|name:(".*"))$/.exec(term);
      return (item) =>
        since
          ? Date.parse(item.updated_at) >= Date.parse(since)
          : shop.findsNames && item.name === JSON.parse(name);
    });
    const found = all.filter((item) => !terms || terms.some((holds) => holds(item)));
    const time = (item) => Date.parse(args.sortKey === 'UPDATED_AT' ? item.updated_at : item.processed_at);
    const keyOf = (item) => `${2e13 + (args.reverse ? -1 : 1) * time(item)} ${`${item.id}`.padStart(20)}`;
    const { nodes, pageInfo } = connection(found, args, keyOf);
    return { nodes: nodes.map(asNode), pageInfo };
  }

  const lineNode = (line) => ({
    ...line,
    id: gid('LineItem', line.id),
    title: line.title ?? line.name,
    isGiftCard: line.gift_card ?? false,
    product: line.product_id && { id: gid('Product', line.product_id) },
    variant: line.variant_id && { id: gid('ProductVariant', line.variant_id) },
    originalUnitPriceSet: bag(line.price_set),
    discountAllocations: line.discount_allocations.map((each) => ({
      allocatedAmountSet: bag(each.amount_set),
    })),
    taxLines: line.tax_lines.map((tax) => ({ priceSet: bag(tax.price_set) })),
  });

  const refundNode = ({ id, refund_line_items }) => ({
    id: gid('Refund', id),
    refundLineItems: (args) =>
      connection(
        refund_line_items.map((each) => ({
          lineItem: { id: gid('LineItem', each.line_item_id) },
          quantity: each.quantity,
          subtotalSet: bag(each.subtotal_set),
          totalTaxSet: bag(each.total_tax_set),
        })),
        args,
      ),
  });

  const addressNode = (address) => () => {
    if (shop.hidesAddresses)
      throw new GraphQLError('Not approved', { extensions: { code: 'ACCESS_DENIED' } });
    return address && { countryCodeV2: address.country_code };
  };

  const orderNode = (order) =>
    order && {
      __typename: 'Order',
      id: gid('Order', order.id),
      name: order.name,
      test: order.test ?? false,
      currencyCode: order.currency,
      taxesIncluded: order.taxes_included ?? false,
      sourceName: order.source_name,
      createdAt: order.created_at,
      processedAt: order.processed_at,
      updatedAt: order.updated_at,
      cancelledAt: order.cancelled_at,
      displayFinancialStatus: order.financial_status?.toUpperCase(),
      shippingAddress: addressNode(order.shipping_address),
      billingAddress: addressNode(order.billing_address),
      lineItems: (args) => connection(order.line_items.map(lineNode), args),
      refunds: order.refunds.map(refundNode),
    };

  const productNode = (product) =>
    product && {
      id: gid('Product', product.id),
      title: product.title,
      status: product.status.toUpperCase(),
      productType: product.product_type,
      createdAt: product.created_at,
      updatedAt: product.updated_at,
      onlineStoreUrl: `https://tea.example/products/${product.id}`,
      featuredMedia: media(product.image),
      variants: (args) =>
        connection(
          product.variants.map((variant) => ({
            ...variant,
            id: gid('ProductVariant', variant.id),
            media: { nodes: (product.images ?? []).filter(({ id }) => id === variant.image_id).map(media) },
          })),
          args,
        ),
    };

  const visibleOrders = () =>
    [...shop.orders.values()].filter(
      (order) =>
        shop.scopes.includes('read_all_orders') || Date.parse(order.created_at) > Date.now() - SIXTY_DAYS,
    );
  const find = (all, id) => all.find((item) => `${item.id}` === idIn(id));

  const rootValue = {
    shop: { ianaTimezone: 'Europe/Berlin', currencyCode: 'EUR' },
    currentAppInstallation: () => ({ accessScopes: shop.scopes.map((handle) => ({ handle })) }),
    orders: (args) => search(visibleOrders(), args, orderNode),
    products: (args) => search([...shop.products.values()], args, productNode),
    order: ({ id }) => orderNode(find(visibleOrders(), id)),
    product: ({ id }) => productNode(find([...shop.products.values()], id)),
    refund: ({ id }) =>
      refundNode(
        find(
          visibleOrders().flatMap(({ refunds }) => refunds),
          id,
        ),
      ),
    nodes({ ids }) {
      if (ids.length > 250) throw new GraphQLError('The input array size is greater than 250');
      const all = visibleOrders();
      return ids.map((id) => orderNode(find(all, id)));
    },
    webhookSubscriptions: (args) => connection(shop.webhooks, args),
    webhookSubscriptionCreate({ topic, webhookSubscription: { uri } }) {
      if (!uri.startsWith('https://'))
        return { userErrors: [{ message: 'Address protocol http:// is not supported' }] };
      if (shop.webhooks.some((hook) => hook.topic === topic && hook.uri === uri))
        return { userErrors: [{ message: 'Address for this topic has already been taken' }] };
      shop.webhooks.push({ topic, uri });
      return { userErrors: [] };
    },
  };

  const documents = new Map();
  const bucket = { points: 1000, at: Date.now() };

  async function run({ query, variables }) {
    shop.queries.add(query);
    if (!documents.has(query)) {
      const errors = validate(schema, parse(query), [...specifiedRules, NoDeprecatedCustomRule]);
      if (errors.length > 0) return { errors };
      documents.set(query, parse(query));
    }
    const document = documents.get(query);
    const [{ operation, selectionSet }] = document.definitions;
    const cost =
      operation === 'mutation' ? 10 : costOf(schema.getQueryType(), selectionSet, variables, shop.weigh);
    if (cost > 1000)
      return {
        errors: [{ message: 'Too costly', extensions: { code: 'MAX_COST_EXCEEDED', cost, maxCost: 1000 } }],
      };

    const { restoreRate } = shop;
    bucket.points = Math.min(1000, bucket.points + (restoreRate * (Date.now() - bucket.at)) / 1000);
    bucket.at = Date.now();
    const isThrottled = cost > bucket.points && restoreRate < 1e9;
    if (!isThrottled) bucket.points = Math.max(0, bucket.points - cost);
    const throttleStatus = {
      maximumAvailable: 1000,
      currentlyAvailable: Math.floor(bucket.points),
      restoreRate,
    };
    const result = isThrottled
      ? { errors: [{ message: 'Throttled', extensions: { code: 'THROTTLED' } }] }
      : await execute({ schema, document, rootValue, variableValues: variables });
    return { ...result, extensions: { cost: { requestedQueryCost: cost, throttleStatus } } };
  }

  async function answer({ url, headers }, body) {
    if (url === '/admin/oauth/access_token') {
      const { grant_type, client_id, client_secret } = body;
      if (grant_type !== 'client_credentials' || client_id !== APP.key || client_secret !== APP.keySecret)
        return [400, { error: 'invalid_request' }];
      const access_token = `shpat_${shop.log.push('token')}`;
      shop.tokens.add(access_token);
      return [200, { access_token, expires_in: shop.tokenSeconds }];
    }
    if (url !== `/admin/api/${API_VERSION}/graphql.json`) return [404, { errors: 'Not Found' }];
    if (!shop.tokens.has(headers['x-shopify-access-token'])) {
      shop.log.push('401');
      return [401, { errors: 'Invalid API key or access token' }];
    }
    const result = await run(body);
    shop.log.push(...(result.errors ?? []).map(({ message, extensions }) => extensions.code ?? message));
    return [200, result];
  }

  const server = createServer(async (request, response) => {
    const body = await json(request).catch(() => ({}));
    if (await shop.intercept(body, response)) return;
    const [status, reply] = await answer(request, body);
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  shop.url = `http://127.0.0.1:${server.address().port}`;
  return shop;
}
