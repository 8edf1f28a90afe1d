/** Asks the API for whole orders and products, and gives them the shape of a delivery. Of the buyer, only a country is asked for. */

import type { List } from '../connection.js';
import { ShopError } from '../http.js';
import type { ShopifyApi } from './api.js';
import { idInGid } from './product.js';

export interface Page<Node> {
  nodes: Node[];
  pageInfo: { hasNextPage: boolean; endCursor: string | null };
}

export const page = (fields: string): string => `{ nodes { ${fields} } pageInfo { hasNextPage endCursor } }`;

const MONEY = '{ shop_money: shopMoney { amount } }';
const IMAGE = 'preview { image { src: url } }';

/** The lists within an object. Aliases give a field the name that it has in a delivery. */
const INNER = {
  lineItems: `id name title sku quantity gift_card: isGiftCard product { id } variant { id }
    price_set: originalUnitPriceSet ${MONEY}
    discount_allocations: discountAllocations { amount_set: allocatedAmountSet ${MONEY} }
    tax_lines: taxLines { price_set: priceSet ${MONEY} }`,
  refundLineItems: `lineItem { id } quantity subtotal_set: subtotalSet ${MONEY} total_tax_set: totalTaxSet ${MONEY}`,
  variants: `id title sku media(first: 1) { nodes { ${IMAGE} } }`,
};

/** A query's cost grows with what it may return, so an inner list starts with a short page. */
const inner = (list: keyof typeof INNER, first: number): string =>
  `${list}(first: ${first}) ${page(INNER[list])}`;

export const FIELDS: Record<List, string> = {
  orders: `id name test currency: currencyCode taxes_included: taxesIncluded source_name: sourceName
    created_at: createdAt processed_at: processedAt updated_at: updatedAt cancelled_at: cancelledAt
    displayFinancialStatus
    shipping_address: shippingAddress { country_code: countryCodeV2 }
    billing_address: billingAddress { country_code: countryCodeV2 }
    ${inner('lineItems', 5)} refunds { id ${inner('refundLineItems', 3)} }`,
  products: `id title status product_type: productType created_at: createdAt updated_at: updatedAt
    online_store_url: onlineStoreUrl featuredMedia { ${IMAGE} } ${inner('variants', 10)}`,
};

interface Node {
  id: string;
}

interface Media {
  preview: { image: object | null } | null;
}

interface OrderNode extends Node {
  displayFinancialStatus: string | null;
  lineItems: Page<Node & { product: Node | null; variant: Node | null }>;
  refunds: (Node & { refundLineItems: Page<{ lineItem: Node }> })[];
}

interface ProductNode extends Node {
  status: string;
  featuredMedia: Media | null;
  variants: Page<Node & { media: { nodes: Media[] } }>;
}

const idOf = (node: Node | null): string | null => node && idInGid(node.id);

/** Every item of a list within an order, refund or product, given its first page. */
async function whole<Item>(
  api: ShopifyApi,
  owner: Node,
  list: keyof typeof INNER,
  { nodes, pageInfo }: Page<Item>,
): Promise<Item[]> {
  if (!pageInfo.hasNextPage) return nodes;
  const kind = { lineItems: 'order', refundLineItems: 'refund', variants: 'product' }[list];
  const what = `${kind} ${idOf(owner)}`;
  const { found } = await api.query<{ found: { rest: Page<Item> } | null }>(
    what,
    `query ($id: ID!, $first: Int!, $after: String) {
      found: ${kind}(id: $id) { rest: ${list}(first: $first, after: $after) ${page(INNER[list])} }
    }`,
    { id: owner.id, after: pageInfo.endCursor },
  );
  if (!found) throw new ShopError(`${what} was deleted while it was being read`);
  return [...nodes, ...(await whole(api, owner, list, found.rest))];
}

async function asOrder(api: ShopifyApi, node: OrderNode): Promise<object> {
  const line_items = (await whole(api, node, 'lineItems', node.lineItems)).map((line) => ({
    ...line,
    id: idOf(line),
    product_id: idOf(line.product),
    variant_id: idOf(line.variant),
  }));
  const refunds = [];
  for (const refund of node.refunds) {
    const items = await whole(api, refund, 'refundLineItems', refund.refundLineItems);
    const refund_line_items = items.map((item) => ({ ...item, line_item_id: idOf(item.lineItem) }));
    refunds.push({ id: idOf(refund), refund_line_items });
  }
  const financial_status = node.displayFinancialStatus?.toLowerCase();
  return { ...node, id: idOf(node), financial_status, line_items, refunds };
}

async function asProduct(api: ShopifyApi, node: ProductNode): Promise<object> {
  const variants = await whole(api, node, 'variants', node.variants);
  return {
    ...node,
    id: idOf(node),
    status: node.status.toLowerCase(),
    image: node.featuredMedia?.preview?.image,
    images: variants.map((variant) => ({ id: idOf(variant), ...variant.media.nodes[0]?.preview?.image })),
    variants: variants.map((variant) => ({ ...variant, id: idOf(variant), image_id: idOf(variant) })),
    variant_gids: variants.map(({ id }) => ({ admin_graphql_api_id: id })),
  };
}

/** For an object that was asked for with `FIELDS`. Nothing of the result has been checked yet. */
export const asDelivered = (api: ShopifyApi, list: List, node: Node): Promise<object> =>
  list === 'orders' ? asOrder(api, node as OrderNode) : asProduct(api, node as ProductNode);
