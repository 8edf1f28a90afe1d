import { messageOf, OrdertallyError } from '../runtime/errors.js';
import { DAY_MS } from '../runtime/events/fields.js';
import { parseKeepingDigits } from '../runtime/events/json-text.js';

const MAX_REPLY_BYTES = 16 * 2 ** 20;

/** The shop did not answer as it should. The message is shown to operators: it holds no query and none of the reply. */
export class ShopError extends OrdertallyError {
  override name = 'ShopError';
  status?: number;
  /** The platform's name for the error. */
  code?: string | undefined;
  /** The shop asks to be left alone for this long. */
  retryAfterMs?: number;
}

export interface Limits {
  timeoutMs: number;
  /** Gives up the request when the reader stops. */
  signal?: AbortSignal;
}

export interface Reply {
  response: Response;
  /** Undefined if it is not JSON. Large ids are text. */
  body: unknown;
}

async function readJson({ body }: Response): Promise<unknown> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > MAX_REPLY_BYTES) throw new Error(`the reply is larger than ${MAX_REPLY_BYTES / 2 ** 20} MB`);
    chunks.push(chunk);
  }
  try {
    return parseKeepingDigits(new TextDecoder().decode(Buffer.concat(chunks)));
  } catch {
    return undefined;
  }
}

/** One bounded request. `what` stands for the address in errors, as that may hold a secret. */
export async function request(
  what: string,
  address: string,
  init: { method?: string; headers?: Record<string, string>; body?: string },
  { timeoutMs, signal: stop }: Limits,
): Promise<Reply> {
  const timeout = AbortSignal.timeout(timeoutMs);
  const signal = stop ? AbortSignal.any([stop, timeout]) : timeout;
  const headers = { accept: 'application/json', 'user-agent': 'ordertally', ...init.headers };
  try {
    // No redirect is followed, so the credentials go to no other address.
    const response = await fetch(address, { ...init, headers, redirect: 'manual', signal });
    return { response, body: await readJson(response) };
  } catch (error) {
    stop?.throwIfAborted();
    const cause = timeout.aborted ? `no whole reply within ${timeoutMs / 1000} s` : (error as Error).cause;
    throw new ShopError(`could not read ${what} from the shop: ${messageOf(cause ?? error)}`);
  }
}

/** The error for a reply that is of no use, with its `Retry-After`. */
export function badReply(what: string, response: Response, advice = '', code?: string): ShopError {
  const { status, headers, url } = response;
  const location = headers.get('location');
  const hint =
    location && URL.canParse(location, url)
      ? `; it redirects to ${new URL(location, url).origin}, so connect with the shop's final address`
      : advice;
  const error = new ShopError(`the shop answered ${status}${code ? ` (${code})` : ''} for ${what}${hint}`);
  const after = headers.get('retry-after') ?? '';
  const waitMs = /^[\d.]+$/.test(after) ? 1000 * Number(after) : Date.parse(after) - Date.now();
  return Object.assign(error, { status, code, retryAfterMs: Math.min(Math.max(waitMs || 0, 0), DAY_MS) });
}
