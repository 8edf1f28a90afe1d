import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { productsOf, slug } from './orders.js';

const SELLER = 'tea-house';
const SHELF = 'green tea';

/** A listing page's tiles come from the shop's own catalogue. */
const shelf = productsOf(SELLER)
  .filter(({ good }) => good.category === SHELF)
  .slice(0, 8);
const tiles = shelf.map(
  ({ productId, name, price, good }) => `
      <li><button data-product="${productId}">
        <img src="/${slug(good.name)}.svg" alt=""><mark hidden></mark><b>${name}</b> €${(price / 100).toFixed(2)}
      </button></li>`,
);

const page = (web) => `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>The Tea House</title>
<style>
  :root { --paper: #fdf9f2; --ink: #33281c; --accent: #a4541a }
  @media (prefers-color-scheme: dark) { :root { --paper: #1d1812; --ink: #f1e8da; --accent: #eaa66b } }
  body { max-width: 64em; margin: 2em auto; padding: 0 1em; background: var(--paper); color: var(--ink); font: 17px Georgia, serif }
  main { display: grid; grid-template-columns: repeat(auto-fit, minmax(17em, 1fr)); gap: 1em 3em }
  h2 { font-size: 1.2em }
  #shelf { grid-column: span 2 }
  @media (width < 42em) { #shelf { grid-column: auto } }
  ul { display: grid; grid-template-columns: repeat(auto-fill, minmax(8.5em, 1fr)); gap: 1em; padding: 0; list-style: none }
  button { position: relative; display: grid; gap: 0.3em; width: 100%; padding: 0; border: 0; background: none; color: inherit; font: inherit; font-size: 0.85em; text-align: left; cursor: pointer }
  img { width: 100%; border-radius: 0.6em }
  mark { position: absolute; margin: 0.5em; padding: 0.2em 0.6em; border-radius: 1em; background: var(--accent); color: var(--paper); font-size: 0.85em }
  ordertally-top::part(rank) { color: var(--accent) }
</style>
<script type="module" src="${web}/public/top.js"></script>
<h1>The Tea House</h1>
<p>A shop's own site, on another origin. Each list is one <code>&lt;ordertally-top&gt;</code> element, and all the badges are one call.</p>
<main>
  <section id="shelf">
    <h2>Green tea</h2>
    <ul>${tiles.join('')}
    </ul>
  </section>
  <section id="together">
    <h2>Bought with <span></span></h2>
    <p>Choose a tea to change this list.</p>
    <ordertally-top seller="${SELLER}" list="together" product="${shelf[0].productId}" limit="5"></ordertally-top>
  </section>
  <section>
    <h2>Best sellers in green tea</h2>
    <ordertally-top seller="${SELLER}" category="${SHELF}" period="30d" by="orders" limit="5"></ordertally-top>
  </section>
  <section>
    <h2>Trending today</h2>
    <ordertally-top seller="${SELLER}" list="trending" period="24h" limit="5"></ordertally-top>
  </section>
  <section>
    <h2>Gifts that France buys</h2>
    <ordertally-top market category="gifts" where="country:FR" period="30d" limit="5"></ordertally-top>
  </section>
</main>
<script type="module">
  const tiles = [...document.querySelectorAll('[data-product]')];
  function choose(tile) {
    document.querySelector('#together span').textContent = tile.querySelector('b').textContent;
    document.querySelector('#together ordertally-top').setAttribute('product', tile.dataset.product);
  }
  for (const tile of tiles) tile.onclick = () => choose(tile);
  choose(tiles[0]);

  const query = new URLSearchParams('inCategories=true&period=30d&by=orders');
  for (const tile of tiles) query.append('product', tile.dataset.product);
  const { items = [] } = await (await fetch('${web}/public/sellers/${SELLER}/ranks?' + query)).json();
  for (const [index, { categories }] of items.entries()) {
    const best = categories.find(({ rank }) => rank && rank <= 3);
    const badge = best && { hidden: false, textContent: '#' + best.rank + ' in ' + best.category };
    Object.assign(tiles[index].querySelector('mark'), badge);
  }
</script>
</html>`;

/** A patch of colour stands in for a product's photograph. */
function picture(path) {
  const hue = createHash('sha256').update(path).digest().readUInt16BE() % 360;
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 4 4">
    <path d="M0 0h4v4H0" fill="hsl(${hue} 40% 85%)"/><circle cx="2" cy="2" r="1" fill="hsl(${hue} 40% 50%)"/></svg>`;
}

/** A shop's site that embeds the lists of the `web` process at that address. */
export async function startStorefront(web) {
  const server = createServer(({ url }, response) => {
    const [type, body] = url.endsWith('.svg') ? ['image/svg+xml', picture(url)] : ['text/html', page(web)];
    response.setHeader('content-type', type).end(body);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    stop: () => server.close().closeAllConnections(),
  };
}
