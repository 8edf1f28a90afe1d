/** Asks the API for whole orders and products, and gives them the shape of a delivery. Of the buyer, only a country is asked for. */
import type { List } from '../adapter.js';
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

interface Ref {
  id: string;
}

interface Media {
  preview: { image: object | null } | null;
}

interface OrderNode extends Ref {
  displayFinancialStatus: string | null;
  lineItems: Page<Ref & { product: Ref | null; variant: Ref | null }>;
  refunds: (Ref & { refundLineItems: Page<{ lineItem: Ref }> })[];
}

interface ProductNode extends Ref {
  status: string;
  featuredMedia: Media | null;
  variants: Page<Ref & { media: { nodes: Media[] } }>;
}

/** Every item of a list within an order, refund or product. */
async function whole<Node>(
  api: ShopifyApi,
  owner: 'order' | 'refund' | 'product',
  id: string,
  list: keyof typeof INNER,
  { nodes, pageInfo }: Page<Node>,
): Promise<Node[]> {
  if (!pageInfo.hasNextPage) return nodes;
  const what = `${owner} ${idInGid(id)}`;
  const { found } = await api.query<{ found: { rest: Page<Node> } | null }>(
    what,
    `query ($id: ID!, $first: Int!, $after: String) {
      found: ${owner}(id: $id) { rest: ${list}(first: $first, after: $after) ${page(INNER[list])} }
    }`,
    { id, after: pageInfo.endCursor },
  );
  if (!found) throw new ShopError(`${what} was deleted while it was being read`);
  return [...nodes, ...(await whole(api, owner, id, list, found.rest))];
}

async function asOrder(api: ShopifyApi, node: OrderNode): Promise<object> {
  const lines = await whole(api, 'order', node.id, 'lineItems', node.lineItems);
  const refunds = [];
  for (const { id, refundLineItems } of node.refunds) {
    const items = await whole(api, 'refund', id, 'refundLineItems', refundLineItems);
    const refund_line_items = items.map((item) => ({ ...item, line_item_id: idInGid(item.lineItem.id) }));
    refunds.push({ id: idInGid(id), refund_line_items });
  }
  return {
    ...node,
    id: idInGid(node.id),
    financial_status: node.displayFinancialStatus?.toLowerCase(),
    line_items: lines.map((line) => ({
      ...line,
      id: idInGid(line.id),
      product_id: line.product && idInGid(line.product.id),
      variant_id: line.variant && idInGid(line.variant.id),
    })),
    refunds,
  };
}

async function asProduct(api: ShopifyApi, node: ProductNode): Promise<object> {
  const variants = await whole(api, 'product', node.id, 'variants', node.variants);
  return {
    ...node,
    id: idInGid(node.id),
    status: node.status.toLowerCase(),
    image: node.featuredMedia?.preview?.image,
    images: variants.map(({ id, media }) => ({ id: idInGid(id), ...media.nodes[0]?.preview?.image })),
    variants: variants.map((variant) => ({
      ...variant,
      id: idInGid(variant.id),
      image_id: idInGid(variant.id),
    })),
    variant_gids: variants.map(({ id }) => ({ admin_graphql_api_id: id })),
  };
}

/** For an object that was asked for with `FIELDS`. Nothing of the result has been checked yet. */
export const asDelivered = (api: ShopifyApi, list: List, node: Ref): Promise<object> =>
  list === 'orders' ? asOrder(api, node as OrderNode) : asProduct(api, node as ProductNode);
