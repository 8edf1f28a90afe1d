/** From a seller's link. Without one the browser sends the operator's password, or asks for it. */
export const token: string | null = new URLSearchParams(location.hash.slice(1)).get('token');

export class ApiError extends Error {
  /** `status` is 0 if the server did not answer. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }

  /** Whether asking again may help. */
  get passing(): boolean {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export const sellerPath = (sellerId: string): string => `/sellers/${encodeURIComponent(sellerId)}`;

export function apiUrl(path: string, query: Record<string, string> = {}): string {
  return `/v1${path}?${new URLSearchParams(query)}`;
}

export async function request(url: string, signal?: AbortSignal): Promise<Response> {
  const headers: HeadersInit = token ? { authorization: `Bearer ${encodeURIComponent(token)}` } : {};
  // From the origin, as fetch refuses an address that inherits a password from the page's.
  const response = await fetch(location.origin + url, { headers, signal }).catch(() => {
    throw new ApiError(0, 'The server does not answer');
  });
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  const { message = response.statusText } = await response.json().catch(() => ({}));
  throw new ApiError(response.status, message);
}

export async function getJson<T>(url: string, signal: AbortSignal): Promise<T> {
  return (await request(url, signal)).json();
}

export async function downloadCsv(url: string, name: string): Promise<void> {
  const text = await (await request(url)).text();
  // Without the byte order mark Excel reads UTF-8 as a local code page.
  const href = URL.createObjectURL(new Blob(['\uFEFF', text], { type: 'text/csv' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
