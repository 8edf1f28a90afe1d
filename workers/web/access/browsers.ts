import type { FastifyInstance, FastifyRequest } from 'fastify';
import { HttpError } from '../http/routes.js';
import { isLoopback } from './settings.js';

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

/** For the pages of Bull Board and Swagger UI: passes their HTML through `edit`, and lets them write styles inline. */
export function adoptPages(app: FastifyInstance, edit: (html: string) => string): void {
  app.addHook('onSend', async (_, reply, payload) => {
    const isPage = reply.statusCode === 200 && `${reply.getHeader('content-type')}`.includes('html');
    if (!isPage || typeof payload !== 'string') return payload;
    reply.header('content-security-policy', `${POLICY} 'unsafe-inline'`);
    return edit(payload);
  });
}

export const isRead = ({ method }: FastifyRequest): boolean => method === 'GET' || method === 'HEAD';

/** Browsers send Sec-Fetch-Site to HTTPS and loopback only; elsewhere they send Origin with every write. */
function isCrossSite(request: FastifyRequest, publicOrigin: string): boolean {
  const { origin, host, 'sec-fetch-site': site, 'sec-fetch-dest': destination } = request.headers;
  if (site) {
    const followsLink = isRead(request) && destination === 'document';
    return site !== 'same-origin' && site !== 'none' && !followsLink;
  }
  return origin !== undefined && ![publicOrigin, `http://${host}`, `https://${host}`].includes(origin);
}

/** Any page that a browser shows can make it call loopback, with the operator's saved password. */
export function refuseOtherSites(request: FastifyRequest, publicOrigin: string): void {
  if (isCrossSite(request, publicOrigin)) throw new HttpError(403, "Another site's page made this request");
}

/** Stops DNS rebinding, and a proxy that would publish a server that has no credentials. */
export function refuseOtherHosts({ hostname, headers }: FastifyRequest): void {
  if (!isLoopback(hostname) || headers.forwarded || headers['x-forwarded-for']) {
    throw new HttpError(403, 'Only localhost is served until API_KEY and ADMIN_PASSWORD are set');
  }
}
