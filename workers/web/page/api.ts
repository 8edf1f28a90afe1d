/** From a seller's link. Without one the browser sends the operator's password, or asks for it. */
export const token: string | null = new URLSearchParams(location.hash.slice(1)).get('token');

/** A connection can stop passing bytes with no error, so every read has an end. */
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
  get passing(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export const sellerPath = (sellerId: string): string => `/sellers/${encodeURIComponent(sellerId)}`;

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

export const apiUrl = (path: string, query: Query = {}): string => withQuery(`/v1${path}`, query);

export async function request(url: string, signal: AbortSignal): Promise<Response> {
  const headers: HeadersInit = token ? { authorization: `Bearer ${encodeURIComponent(token)}` } : {};
  // From the origin, as fetch refuses an address that inherits a password from the page's.
  const response = await fetch(location.origin + url, { headers, signal }).catch(() => {
    throw new ApiError(0, 'The server does not answer');
  });
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  const { message = response.statusText, issues } = await response.json().catch(() => ({}));
  const retryAfterMs = Number(response.headers.get('retry-after')) * 1000 || undefined;
  throw new ApiError(response.status, message, retryAfterMs, issues?.[0]?.field);
}

/** A whole answer. A server that is only busy is asked again when it says, with no error until time is up. */
async function getText(url: string, signal: AbortSignal): Promise<string> {
  signal.throwIfAborted();
  const reading = new AbortController();
  const stop = (): void => reading.abort();
  const deadline = setTimeout(stop, READ_MS);
  signal.addEventListener('abort', stop);
  try {
    for (;;) {
      try {
        return await (await request(url, reading.signal)).text();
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

export async function getJson<T>(url: string, signal: AbortSignal): Promise<T> {
  return JSON.parse(await getText(url, signal));
}

export async function downloadCsv(url: string, name: string, signal: AbortSignal): Promise<void> {
  const text = await getText(url, signal);
  // Without the byte order mark Excel reads UTF-8 as a local code page.
  const href = URL.createObjectURL(new Blob(['\uFEFF', text], { type: 'text/csv' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
