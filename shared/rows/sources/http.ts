import { unescape as percentDecode } from 'node:querystring';
import { messageOf, OrdertallyError } from '../../runtime/errors.js';
import { failed, GONE, type Loaded, MAX_ROW_BYTES, type RowSource, TIMED_OUT, TOO_LARGE } from './source.js';

/** A URL parser resolves these as path steps, however they are encoded. */
const NO_SEGMENT = /^\.{0,2}$/;
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** The body as it was sent, since parsing and writing it again would round large numbers. */
async function readJson(response: Response): Promise<Loaded> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    bytes += chunk.length;
    if (bytes > MAX_ROW_BYTES) return TOO_LARGE;
    chunks.push(chunk);
  }
  try {
    const json = utf8.decode(Buffer.concat(chunks));
    JSON.parse(json);
    return { kind: 'found', json };
  } catch {
    return failed('the answer is not JSON in UTF-8');
  }
}

/** One GET per row, to a URL in which `{id}` stands for the row. */
export function httpSource(template: string, defaultTimeoutMs: number): RowSource {
  if (!URL.canParse(template))
    throw new OrdertallyError('ROW_SOURCE is not a valid URL; percent-encode any / ? or # in its password');
  const { origin, username, password, pathname, search } = new URL(template);
  const path = (pathname + search).replaceAll('%7Bid%7D', '{id}');
  if (origin.includes('{id}') || !path.includes('{id}'))
    throw new OrdertallyError('ROW_SOURCE must have {id} in its path or query, and not in its host');

  const headers: Record<string, string> = { accept: 'application/json' };
  // fetch refuses a URL with credentials, and quotes it in the error.
  if (username || password)
    headers.authorization = `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString('base64')}`;

  async function get(rowId: string, timeoutMs = defaultTimeoutMs): Promise<Loaded> {
    if (NO_SEGMENT.test(rowId)) return failed(`the id "${rowId}" cannot be part of a URL`);
    const signal = AbortSignal.timeout(timeoutMs);
    try {
      const url = origin + path.replaceAll('{id}', encodeURIComponent(rowId));
      // A redirect is a failure: followed to a login page that answers 404, it would empty the cache.
      const response = await fetch(url, { headers, redirect: 'manual', signal });
      if (response.status === 200) return await readJson(response);
      await response.body?.cancel();
      return [404, 410].includes(response.status) ? GONE : failed(`the source answered ${response.status}`);
    } catch (error) {
      return signal.aborted ? TIMED_OUT : failed(messageOf((error as Error).cause ?? error));
    }
  }

  return {
    label: origin,
    batchSize: 1,
    load: (rowIds, timeoutMs) => Promise.all(rowIds.map((rowId) => get(rowId, timeoutMs))),
    async check() {
      const loaded = await get('1');
      if (loaded.kind === 'failed') throw new Error(`asked for row 1: ${loaded.reason}`);
    },
    async close() {},
  };
}
