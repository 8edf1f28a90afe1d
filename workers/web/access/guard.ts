/** Decides who may call each route. */
import { createHash, timingSafeEqual } from 'node:crypto';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { handleError, handleNotFound } from '../http/errors.js';
import { SECURITY_HEADERS } from '../http/html.js';
import { HttpError, isRead } from '../http/routes.js';
import { type Grant, Links } from './links.js';
import { type AccessSettings, checkAccessSettings, isLoopback, isOpen, publicOrigin } from './settings.js';

declare module 'fastify' {
  interface FastifyRequest {
    /** Set if a seller's link let the request in. */
    grant?: Grant;
  }
}

/** These hold no data. The seller page is an empty shell, since its link's token stays in the browser. */
const PUBLIC = /^\/(healthz|readyz|openapi\.json|events\.schema\.json|sellers\/:id|(assets|docs)(\/.*)?)$/;
const ONE_SELLER = /^\/v1\/sellers\/:id(\/|$)/;

type Permission = 'none' | 'read' | 'write' | 'operator';

/** Goes by the matched route's pattern, which no spelling of a path can change. Unlisted routes are the operator's. */
export function permissionFor(route: string, reads: boolean): Permission {
  // Posting to `ranks` only reads: 200 long ids do not fit in an address.
  if (route.startsWith('/v1/')) return reads || route.endsWith('/ranks') ? 'read' : 'write';
  if (route === '/metrics') return 'read';
  // A webhook's credential is the signature of its body, which its route checks.
  if (route.startsWith('/hooks/')) return 'none';
  return route.startsWith('/public/') || (reads && PUBLIC.test(route)) ? 'none' : 'operator';
}

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

/** Compares digests, so that the time taken tells neither the secret's bytes nor its length. */
function matches(given: string, secret: string | undefined): boolean {
  return secret !== undefined && timingSafeEqual(digest(given), digest(secret));
}

/** Browsers send Sec-Fetch-Site to HTTPS and loopback only; elsewhere they send Origin with every write. */
function isCrossSite(request: FastifyRequest, ownOrigin: string): boolean {
  const { origin, host, 'sec-fetch-site': site, 'sec-fetch-dest': destination } = request.headers;
  if (!site)
    return origin !== undefined && ![ownOrigin, `http://${host}`, `https://${host}`].includes(origin);
  const followsLink = isRead(request) && destination === 'document';
  return site !== 'same-origin' && site !== 'none' && !followsLink;
}

/** Stops DNS rebinding, and a proxy that would publish a server that has no credentials. */
function checkLocal({ hostname, headers }: FastifyRequest): void {
  if (!isLoopback(hostname) || headers.forwarded || headers['x-forwarded-for']) {
    throw new HttpError(403, 'Only localhost is served until API_KEY and ADMIN_PASSWORD are set');
  }
}

/** Checks every request to every route, before its body is read. */
export function guardAccess(app: FastifyInstance, settings: AccessSettings): void {
  checkAccessSettings(settings);
  const { API_KEY, READ_API_KEY, ADMIN_PASSWORD } = settings;
  const links = new Links(settings);
  const origin = publicOrigin(settings);
  const open = isOpen(settings);

  function checkToken(token: string, needed: Permission, request: FastifyRequest, reply: FastifyReply): void {
    if (matches(token, API_KEY)) return;
    if (matches(token, READ_API_KEY)) {
      if (needed === 'read') return;
      throw new HttpError(403, 'READ_API_KEY only reads; this route needs API_KEY');
    }
    const grant = links.check(token);
    if (typeof grant !== 'object') {
      reply.header('www-authenticate', 'Bearer error="invalid_token"');
      throw new HttpError(401, grant ? 'The link has expired' : 'The key or link is not valid');
    }
    const { id } = request.params as { id?: string };
    if (needed !== 'read' || !ONE_SELLER.test(request.routeOptions.url ?? '') || id !== grant.sellerId) {
      throw new HttpError(403, 'A link only reads the seller that it was made for');
    }
    request.grant = grant;
  }

  function checkPassword(encoded: string, needed: Permission, reply: FastifyReply): void {
    const pair = Buffer.from(encoded, 'base64').toString();
    if (matches(pair.slice(pair.indexOf(':') + 1), ADMIN_PASSWORD)) return;
    if (needed === 'operator' && !ADMIN_PASSWORD) {
      throw new HttpError(403, 'This page is closed until ADMIN_PASSWORD is set');
    }
    reply.header('www-authenticate', ADMIN_PASSWORD ? 'Basic realm="ordertally", charset="UTF-8"' : 'Bearer');
    if (needed === 'operator') throw new HttpError(401, 'Sign in with any name and ADMIN_PASSWORD');
    throw new HttpError(401, 'Send the header Authorization: Bearer <API_KEY>');
  }

  function check(request: FastifyRequest, reply: FastifyReply): void {
    const needed = permissionFor(request.routeOptions.url ?? '', isRead(request));
    if (needed === 'none') return;
    const [scheme = '', value = ''] = request.headers.authorization?.split(/ +/) ?? [];
    if (!open && needed !== 'operator' && scheme.toLowerCase() === 'bearer') {
      checkToken(value, needed, request, reply);
      return;
    }
    // Any page that a browser shows can make it call loopback, with the operator's saved password.
    if (isCrossSite(request, origin)) throw new HttpError(403, "Another site's page made this request");
    if (open) checkLocal(request);
    else checkPassword(scheme.toLowerCase() === 'basic' ? value : '', needed, reply);
  }

  app.decorateRequest('grant');
  app.addHook('onRequest', (request, reply, proceed) => {
    reply.headers(SECURITY_HEADERS);
    try {
      // An unknown address needs no credential, so it is answered before its body can take up memory.
      if (request.is404) return handleNotFound(request, reply);
      check(request, reply);
    } catch (error) {
      // Answered here, as Bull Board has an error handler of its own.
      return handleError(error as Error, request, reply);
    }
    proceed();
  });
}
