import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';

const page = (web) => `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>The Tea House</title>
<style>
  body { max-width: 60em; margin: 3em auto; padding: 0 1em; background: #fdf9f2; color: #33281c; font: 17px Georgia, serif }
  main { display: grid; grid-template-columns: repeat(auto-fit, minmax(17em, 1fr)); gap: 1em 4em }
  ordertally-top::part(rank) { color: #a4541a }
</style>
<script type="module" src="${web}/public/top.js"></script>
<h1>The Tea House</h1>
<p>A shop's own site, on another origin. Each list is one <code>&lt;ordertally-top&gt;</code> element.</p>
<main>
  <section>
    <h2>Our best sellers</h2>
    <ordertally-top seller="tea-house" period="7d" group="parent" limit="5"></ordertally-top>
  </section>
  <section>
    <h2>Gifts from the whole market</h2>
    <ordertally-top market period="30d" category="gifts" limit="5"></ordertally-top>
  </section>
</main>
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
