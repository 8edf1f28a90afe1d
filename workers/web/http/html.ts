/** What the server sends to browsers: security headers, and the little HTML that it writes itself. */
import { STATUS_CODES } from 'node:http';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { FastifyInstance } from 'fastify';

/** The bundled scripts and styles. It is the same folder whether this runs from the source or from `dist`. */
export const ASSETS = join(createRequire(import.meta.url).resolve('ordertally/package.json'), '../dist/page');

const POLICY =
  "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' data:; font-src 'self'; " +
  "base-uri 'self'; form-action 'self'; frame-ancestors 'none'; style-src 'self'";

export const SECURITY_HEADERS = {
  'content-security-policy': POLICY,
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'x-frame-options': 'DENY',
  'cache-control': 'no-store',
};

export const HTML = 'text/html; charset=utf-8';

export const PAGE_HEAD = `<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<link rel="icon" href="/assets/icon.svg">
<link rel="stylesheet" href="/assets/page.css">`;

const TITLES: typeof STATUS_CODES = { ...STATUS_CODES, 401: 'This page is private', 404: 'Not found' };

const escaped = (text: string): string => text.replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);

/** An error as a person should see it, in the seller page's styles and with no script. */
export function errorPage(status: number, message: string): string {
  const title = escaped(TITLES[status] ?? message);
  const reload = status === 401 ? 'Sign in' : status >= 429 && 'Try again';
  return `<!doctype html>
<html lang="en">
${PAGE_HEAD}
<title>${title} · ordertally</title>
<main><section class="card notice alert">
<img src="/assets/icon.svg" alt="ordertally" width="44" height="44">
<h1>${title}</h1>
<p>${escaped(message)}</p>
${reload ? `<a href="">${reload}</a>` : '<a href="/">Start page</a>'}
</section></main>
</html>
`;
}

/** Passes the HTML of Bull Board or Swagger UI through `edit`, and allows the inline styles that they need. */
export function editPages(app: FastifyInstance, edit: (html: string) => string): void {
  app.addHook('onSend', async (_, reply, payload) => {
    const isPage = reply.statusCode === 200 && `${reply.getHeader('content-type')}`.includes('html');
    if (!isPage || typeof payload !== 'string') return payload;
    reply.header('content-security-policy', `${POLICY} 'unsafe-inline'`);
    return edit(payload);
  });
}
