import { createHmac } from 'node:crypto';
import { createSigner, createVerifier, TokenError } from 'fast-jwt';
import ms from 'ms';
import { z } from 'zod';
import { ConflictError } from '../../../shared/runtime/errors.js';
import { DAY_MS, expecting } from '../../../shared/runtime/events/fields.js';
import { type AccessSettings, publicOrigin } from './settings.js';

const AUDIENCE = 'ordertally:seller';
const LIFETIME = 'a duration from 1s to 366d with its unit, such as 7d';

/** Parses to milliseconds. */
export const lifetime = z
  .string(expecting(LIFETIME))
  .transform((text) => (/^.{1,30}[a-z]$/i.test(text) ? ms(text as ms.StringValue) : 0))
  .refine((value) => value >= 1000 && value <= 366 * DAY_MS, `must be ${LIFETIME}`)
  .prefault('7d');

export const sellerLink = z.object({
  url: z.url(),
  token: z.string().describe("A bearer token for this seller's GET routes"),
  expiresAt: z.iso.datetime(),
});

/** What a valid token allows. */
export interface Grant {
  sellerId: string;
  expiresAt: number;
}

/** Makes and checks sellers' links. Their tokens are JWTs, so nothing is stored. */
export class Links {
  readonly #key: Buffer | undefined;

  constructor(private readonly settings: AccessSettings) {
    const secret = settings.LINK_SECRET ?? settings.API_KEY;
    this.#key = secret ? createHmac('sha256', secret).update(AUDIENCE).digest() : undefined;
  }

  make(sellerId: string, lifetimeMs: number, now: number): z.output<typeof sellerLink> {
    if (!this.#key)
      throw new ConflictError('Links are signed with LINK_SECRET or API_KEY, and neither is set');
    const exp = Math.ceil((now + lifetimeMs) / 1000);
    const sign = createSigner({ key: this.#key, algorithm: 'HS256', noTimestamp: true });
    const token = sign({ aud: AUDIENCE, sub: sellerId, exp });
    return {
      // Browsers send the fragment to no server, so the token is in no access log and no Referer.
      url: `${publicOrigin(this.settings)}/sellers/${encodeURIComponent(sellerId)}#token=${token}`,
      token,
      expiresAt: new Date(exp * 1000).toISOString(),
    };
  }

  check(token: string): Grant | 'expired' | undefined {
    if (!this.#key) return undefined;
    try {
      const { sub, exp } = createVerifier({ key: this.#key, algorithms: ['HS256'] })(token);
      return { sellerId: sub, expiresAt: exp * 1000 };
    } catch (error) {
      return error instanceof TokenError && error.code === TokenError.codes.expired ? 'expired' : undefined;
    }
  }
}
