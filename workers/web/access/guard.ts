import { createHash, timingSafeEqual } from 'node:crypto';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { handleError } from '../http/errors.js';
import { HttpError } from '../http/routes.js';
import { isRead, refuseOtherHosts, refuseOtherSites, SECURITY_HEADERS } from './browsers.js';
import { type Grant, Links } from './links.js';
import { type AccessSettings, checkAccessSettings, isOpen, publicOrigin } from './settings.js';

declare module 'fastify' {
  interface FastifyRequest {
    /** Set if a seller's link let the request in. */
    grant?: Grant;
  }
}

/** These hold no data. The seller page is an empty shell, since its link's token stays in the browser. */
const PUBLIC = /^\/(healthz|readyz|openapi\.json|events\.schema\.json|sellers\/:id|(assets|docs)(\/.*)?)$/;
const ONE_SELLER = /^\/v1\/sellers\/:id(\/|$)/;

type Need = 'nothing' | 'read' | 'write' | 'operator';

/** Goes by the matched route's pattern, which no spelling of a path can change. Unlisted routes are the operator's. */
export function needOf(route: string, reads: boolean): Need {
  if (route.startsWith('/public/') || (reads && PUBLIC.test(route))) return 'nothing';
  // A delivery's credential is the signature of its body, which its route checks.
  if (route.startsWith('/hooks/')) return 'nothing';
  // Posting to `ranks` only reads: 200 long ids do not fit in an address.
  if (route.startsWith('/v1/') && route.endsWith('/ranks')) return 'read';
  if (route.startsWith('/v1/') || route === '/metrics') return reads ? 'read' : 'write';
  return 'operator';
}

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();

/** Compares digests, so that the time taken tells neither the secret's bytes nor its length. */
function matches(given: string, secret: string | undefined): boolean {
  return secret !== undefined && timingSafeEqual(digest(given), digest(secret));
}

class Guard {
  readonly #links: Links;
  readonly #origin: string;

  constructor(private readonly settings: AccessSettings) {
    this.#links = new Links(settings);
    this.#origin = publicOrigin(settings);
  }

  /** Throws unless the request may go on. */
  admit(request: FastifyRequest, reply: FastifyReply): void {
    const need = needOf(request.routeOptions.url ?? '', isRead(request));
    if (need === 'nothing' || request.is404) return;
    const [scheme = '', value = ''] = request.headers.authorization?.split(/ +/) ?? [];
    const open = isOpen(this.settings);
    if (!open && need !== 'operator' && scheme.toLowerCase() === 'bearer') {
      this.#admitToken(value, need, request, reply);
      return;
    }
    refuseOtherSites(request, this.#origin);
    if (open) refuseOtherHosts(request);
    else this.#admitPassword(scheme.toLowerCase() === 'basic' ? value : '', need, reply);
  }

  #admitToken(token: string, need: Need, request: FastifyRequest, reply: FastifyReply): void {
    if (matches(token, this.settings.API_KEY)) return;
    if (matches(token, this.settings.READ_API_KEY)) {
      if (need === 'read') return;
      throw new HttpError(403, 'READ_API_KEY only reads; this route needs API_KEY');
    }
    const grant = this.#links.check(token);
    if (typeof grant !== 'object') {
      reply.header('www-authenticate', 'Bearer error="invalid_token"');
      throw new HttpError(401, grant ? 'The link has expired' : 'The key or link is not valid');
    }
    const { id } = request.params as { id?: string };
    if (need !== 'read' || !ONE_SELLER.test(request.routeOptions.url ?? '') || id !== grant.sellerId) {
      throw new HttpError(403, 'A link only reads the seller that it was made for');
    }
    request.grant = grant;
  }

  #admitPassword(encoded: string, need: Need, reply: FastifyReply): void {
    const { ADMIN_PASSWORD } = this.settings;
    const pair = Buffer.from(encoded, 'base64').toString();
    if (matches(pair.slice(pair.indexOf(':') + 1), ADMIN_PASSWORD)) return;
    if (need === 'operator' && !ADMIN_PASSWORD) {
      throw new HttpError(403, 'This page is closed until ADMIN_PASSWORD is set');
    }
    reply.header('www-authenticate', ADMIN_PASSWORD ? 'Basic realm="ordertally", charset="UTF-8"' : 'Bearer');
    throw new HttpError(
      401,
      need === 'operator'
        ? 'Sign in with any name and ADMIN_PASSWORD'
        : 'Send the header Authorization: Bearer <API_KEY>',
    );
  }
}

/** Checks every request to every route, before its body is read. */
export function guardAccess(app: FastifyInstance, settings: AccessSettings): void {
  checkAccessSettings(settings);
  const guard = new Guard(settings);
  app.decorateRequest('grant');
  app.addHook('onRequest', (request, reply, proceed) => {
    reply.headers(SECURITY_HEADERS);
    try {
      guard.admit(request, reply);
    } catch (error) {
      // Answered here, as the board has an error handler of its own.
      return handleError(error as Error, request, reply);
    }
    proceed();
  });
}
