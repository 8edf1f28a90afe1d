/** The start page, the market's and the sellers' pages, and links to a seller's. ../page has their code. */
import fastifyStatic from '@fastify/static';
import { z } from 'zod';
import { expecting } from '../../../shared/runtime/events/fields.js';
import { Links, lifetime, sellerLink } from '../access/links.js';
import { ASSETS, HTML, PAGE_HEAD } from '../http/html.js';
import { sellerParams } from '../http/input.js';
import type { Routes } from '../http/routes.js';

/** The same for every seller: the script reads the id from the address, so no user's text is put into HTML. */
const shell = (decimals: number): string => `<!doctype html>
<html lang="en" data-decimals="${decimals}">
${PAGE_HEAD}
<meta name="robots" content="noindex">
<title>ordertally</title>
<script type="module" src="/assets/page.js"></script>
<body><noscript>This page needs JavaScript.</noscript></body>
</html>
`;

const linkSchema = {
  summary: "Make a signed, expiring link to a seller's page",
  tags: ['sellers'],
  params: sellerParams,
  body: z.preprocess((given) => given ?? {}, z.object({ expiresIn: lifetime }, expecting('a JSON object'))),
  response: { 201: sellerLink },
};

export const pageRoutes: Routes = async (app, { config }) => {
  await app.register(fastifyStatic, { root: ASSETS, prefix: '/assets/' });
  const html = shell(config.CURRENCY_DECIMALS);
  for (const url of ['/', '/market', '/sellers/:id']) {
    app.get(url, { schema: { hide: true } }, async (_, reply) => reply.type(HTML).send(html));
  }

  const links = new Links(config);
  app.post('/v1/sellers/:id/links', { schema: linkSchema }, async ({ params, body }, reply) =>
    reply.code(201).send(links.make(params.id, body.expiresIn, Date.now())),
  );
};
