import { KEYS, line, standIn } from '../test/shops/stand-in.js';

const SELLER = 'spice-rack';
const GOODS = ['Cinnamon', 'Saffron', 'Cardamom', 'Nutmeg', 'Star anise'];
const ORDERS = 40;

/** A stand-in for a WooCommerce shop, whose products and orders the fleet reads once it is connected. */
export async function startDemoShop({ int, chance }) {
  const shop = await standIn();
  for (const [index, name] of GOODS.entries()) shop.product(index + 1, { name });
  let orderId = 100;
  function sell() {
    const quantity = int(1, 3);
    shop.order(++orderId, { line_items: [line(int(1, GOODS.length), quantity, `${4 * quantity}.00`)] });
    return { type: 'shop.read', sellerId: SELLER, orderId };
  }
  for (let sold = 0; sold < ORDERS; sold++) sell();
  return {
    stop: shop.stop,
    /** Now and then a new order, and the event that asks for it to be read. */
    traffic: () => (chance(0.3) ? [sell()] : []),
    async connect(client) {
      await client.setSeller(SELLER, { name: 'The Spice Rack', timeZone: 'UTC' });
      await client.shops.connect(SELLER, { platform: 'woocommerce', url: shop.url, ...KEYS });
    },
  };
}
