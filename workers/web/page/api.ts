/** Whose page this is, and how it calls the server. */

/** From a seller's link. Without one the browser sends the operator's password, or asks for it. */
export const token: string | null = new URLSearchParams(location.hash.slice(1)).get('token');

const encodedId = /^\/sellers\/([^/]+)$/.exec(location.pathname)?.[1];
/** Undefined on the market's page and the start page. */
export const sellerId: string | undefined = encodedId && decodeURIComponent(encodedId);

export const sellerPath = (id: string): string => `/sellers/${encodeURIComponent(id)}`;

/** Where the routes of this page's seller, or of the market, begin. */
export const API = `/v1${sellerId ? sellerPath(sellerId) : '/market'}`;

/** A connection can stop passing bytes with no error, so every read has a time limit. */
const READ_MS = 20_000;

export const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export class ApiError extends Error {
  /** `status` is 0 if the server did not answer. */
  constructor(
    readonly status: number,
    message: string,
    readonly retryAfterMs = 1000,
    /** The parameter that was refused. */
    readonly field?: string,
  ) {
    super(message);
  }

  /** Whether asking again may help. */
  get temporary(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

/** Browsers read `.` and `..` in a path as folders, however they are escaped. */
export const fitsPath = (id: string): boolean => id !== '.' && id !== '..';

/** A list repeats its parameter. */
export type Query = Record<string, string | number | string[] | undefined>;

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, values = []]) =>
    [values].flat().map((value) => [name, `${value}`]),
  );
  return `${path}?${new URLSearchParams(given)}`;
}

/** A GET, or with a body a POST. It throws an `ApiError` unless the answer is a success. */
export async function request(url: string, signal: AbortSignal, body?: Query): Promise<Response> {
  const headers = new Headers(body && { 'content-type': 'application/json' });
  if (token) headers.set('authorization', `Bearer ${encodeURIComponent(token)}`);
  const options = { method: body ? 'POST' : 'GET', headers, body: JSON.stringify(body), signal };
  // From the origin, as fetch refuses an address that inherits a password from the page's.
  const response = await fetch(location.origin + url, options).catch(() => {
    throw new ApiError(0, 'The server does not answer');
  });
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  const { message = response.statusText, issues } = await response.json().catch(() => ({}));
  const retryAfterMs = Number(response.headers.get('retry-after')) * 1000 || undefined;
  throw new ApiError(response.status, message, retryAfterMs, issues?.[0]?.field);
}

/** A whole answer. After a 429 it waits as long as the server says and asks again, until the time limit. */
export async function getText(url: string, signal: AbortSignal, body?: Query): Promise<string> {
  signal.throwIfAborted();
  const reading = new AbortController();
  const stop = (): void => reading.abort();
  const deadline = setTimeout(stop, READ_MS);
  signal.addEventListener('abort', stop);
  try {
    for (;;) {
      try {
        return await (await request(url, reading.signal, body)).text();
      } catch (error) {
        if (!(error instanceof ApiError && error.status === 429)) throw error;
        // Scattered, so that pages refused together do not return together.
        await pause(error.retryAfterMs * (1 + Math.random() / 2));
      }
    }
  } finally {
    clearTimeout(deadline);
    signal.removeEventListener('abort', stop);
  }
}

export async function getJson<T>(url: string, signal: AbortSignal, body?: Query): Promise<T> {
  return JSON.parse(await getText(url, signal, body));
}
