/** A job's data on its way to Bull Board's page, and back from its forms. */
import type { JobsOptions } from 'bullmq';
import { HIDDEN, redactJobText, SESSION_QUEUES } from '../../../shared/operations/redact.js';
import { isRounded, JsonScanner } from '../../../shared/runtime/events/json-text.js';
import type { Store } from '../../../shared/runtime/redis/store.js';
import { HttpError } from '../http/routes.js';

/** How much of a job's data a list shows, and how much its own page. The browser colours every character. */
export const LISTED_BYTES = 4096;
export const OPENED_BYTES = 256 * 1024;

const CUT = '[cut]';

interface StoredJob {
  opts: JobsOptions;
  /** Its data; empty if that was too large to read. */
  text: string;
  bytes: number;
}

/** The whole events at the start of an array that has been cut off. */
function leadingEvents(text: string): string[] {
  const events: string[] = [];
  try {
    for (const { start, end } of new JsonScanner(text).spans())
      if (end < text.length) events.push(text.slice(start, end));
  } catch {
    // The scanner has reached the cut.
  }
  return events;
}

function showData(queue: string, { text, bytes }: StoredJob, limit: number): unknown {
  if (bytes <= limit) return redactJobText(queue, text);
  const size = `${Math.ceil(bytes / 1024).toLocaleString('en')} kB`;
  const advice =
    bytes <= OPENED_BYTES ? 'Open the job to see it all.' : 'That is too much to show or edit here.';
  const events = redactJobText(queue, `[${leadingEvents(text.slice(0, limit))}]`) as unknown[];
  return [`${CUT} The data is ${size}. ${advice}`, ...events];
}

/** What Bull Board shows of a job: no token, no rounded number, and at most `limit` bytes of its data. */
export function showJob(queue: string, job: StoredJob, limit: number): { data: unknown; opts: JobsOptions } {
  const data = showData(queue, job, limit);
  // A producer deduplicates by what the job is about, and for a session that is its token.
  const secret = SESSION_QUEUES.includes(queue) || job.bytes > limit || JSON.stringify(data).includes(HIDDEN);
  const opts = { ...job.opts };
  if (secret && opts.deduplication) opts.deduplication = { ...opts.deduplication, id: HIDDEN };
  return { data, opts };
}

/** Bull Board's forms start from what it shows and pass through the browser's JSON, and either can alter a job. */
export function refuseAltered(form: unknown): void {
  const text = JSON.stringify(form, (_, value) => {
    if (!isRounded(value)) return value;
    throw new HttpError(400, `The browser may have rounded the number ${value}; write it in quotes`);
  });
  if (text?.includes(HIDDEN))
    throw new HttpError(400, `The job contains ${HIDDEN}; write the real value in its place`);
  if (text?.includes(`"${CUT} The data is`))
    throw new HttpError(400, 'Only a part of the data is shown here, so it cannot be saved');
}

/** KEYS: the job, the failed jobs. ARGV: its id, its new data, the most bytes of old data. Gives a key of REFUSALS. */
const EDIT = `
if redis.call('HEXISTS', KEYS[1], 'data') == 0 then return 'gone' end
if redis.call('HEXISTS', KEYS[1], 'processedOn') == 1 and not redis.call('ZSCORE', KEYS[2], ARGV[1]) then return 'taken' end
if redis.call('HSTRLEN', KEYS[1], 'data') > tonumber(ARGV[3]) then return 'large' end
redis.call('HSET', KEYS[1], 'data', ARGV[2])`;

const REFUSALS = {
  gone: [404, 'The job is gone: a worker has applied it, or it was removed'],
  taken: [409, 'A worker has taken the job, so its events may be counted already; send a correction instead'],
  large: [400, 'The job is too large to edit here; send its events again and remove it'],
} as const;

/** Replaces the data of a job that has failed or has never run. Editing any other would show events that were not counted. */
export async function editJob(store: Store, queue: string, id: string, data: unknown): Promise<void> {
  if (data === undefined) throw new HttpError(400, 'jobData: is required');
  refuseAltered(data);
  const keys = [id, 'failed'].map((name) => store.queue(queue).toKey(name));
  const refusal = await store.write(() =>
    store.redis.eval(EDIT, 2, ...keys, id, JSON.stringify(data), OPENED_BYTES),
  );
  if (!refusal) return;
  const [status, message] = REFUSALS[refusal as keyof typeof REFUSALS];
  throw new HttpError(status, message);
}
