import { join } from 'node:path';
import fastifyStatic from '@fastify/static';
import type { FastifyReply } from 'fastify';
import { packageFolder } from '../http/manifest.js';
import type { Routes } from '../http/routes.js';

/** The same for every seller: the script reads the id from the address, so no user's text is put into HTML. */
const shell = (decimals: number): string => `<!doctype html>
<html lang="en" data-decimals="${decimals}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta name="robots" content="noindex">
<title>ordertally</title>
<link rel="icon" href="/assets/icon.svg">
<link rel="stylesheet" href="/assets/page.css">
<script type="module" src="/assets/page.js"></script>
<body><noscript>This page needs JavaScript.</noscript></body>
</html>
`;

export const pageRoutes: Routes = async (app, { config }) => {
  await app.register(fastifyStatic, { root: join(packageFolder, 'dist/page'), prefix: '/assets/' });
  const html = shell(config.CURRENCY_DECIMALS);
  for (const url of ['/', '/market', '/sellers/:id']) {
    app.get(url, { schema: { hide: true } }, async (_, reply: FastifyReply) =>
      reply.type('text/html; charset=utf-8').send(html),
    );
  }
};
