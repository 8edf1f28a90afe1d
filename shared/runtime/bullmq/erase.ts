/** Takes someone's events out of stored jobs. Jobs are found by their keys, since they move between lists meanwhile. */
import { setTimeout as sleep } from 'node:timers/promises';
import { BusyError, messageOf } from '../errors.js';
import { reportKeys } from '../jobs/reports.js';
import { script } from '../redis/lua.js';
import { scanKeys, scanPairs } from '../redis/scan.js';
import type { Store } from '../redis/store.js';

type Stored = [data: string | null, progress: string, reason: string];

const readJobs = script<Stored[]>(import.meta.url, 'read-jobs');
const rewriteJob = script<0 | 1>(import.meta.url, 'rewrite-job');

/** Longer than the lock of a worker that has died. */
const PATIENCE_MS = 15_000;
const TRY_MS = 20;
const AT_ONCE = 100;
const ENTRIES_PER_STEP = 500;

export interface Erasure {
  /** A job's data without what must go; `isEmpty` if nothing else is in it. Undefined to leave the job alone. */
  edit(text: string): { text: string; isEmpty: boolean } | undefined;
  /** Whether a job's id or the reason of a failure may give away what must go. */
  shows(text: string): boolean;
}

interface JobKey {
  queue: string;
  id: string;
  key: string;
}

/** A job's warnings quote ids from its events, and do not say whose. So in a report's JSON every quote is blanked. */
const withoutQuotes = (report: string): string =>
  report.replace(/"message":("(?:[^"\\]|\\.)*")/g, (_all, message: string) => {
    return `"message":${message.replace(/\\".*\\"/s, '\\"…\\"')}`;
  });

/** False while a worker has the job. BullMQ refuses to remove a job scheduler's next job. */
async function remove(store: Store, { queue, id }: JobKey): Promise<boolean | 'refused'> {
  try {
    return (await store.queue(queue).remove(id, { removeChildren: false })) === 1;
  } catch (error) {
    if (messageOf(error).includes('job scheduler')) return 'refused';
    throw error;
  }
}

/** A worker has its job's data in memory, so a job that is being worked on is waited for. */
async function eraseJob(store: Store, job: JobKey, found: Stored, erasure: Erasure): Promise<boolean> {
  const deadline = Date.now() + PATIENCE_MS;
  for (let stored = found; ; [stored] = (await readJobs(store, [job.key], [job.key])) as [Stored]) {
    const [data, progress, reason] = stored;
    const edited = data !== null && erasure.edit(data);
    if (!edited) return stored !== found;
    let done = edited.isEmpty ? await remove(store, job) : 'refused';
    if (done === 'refused') {
      const others = [
        ...(progress ? ['progress', withoutQuotes(progress)] : []),
        ...(erasure.shows(reason)
          ? ['failedReason', 'the reason was erased by a purge', 'stacktrace', '[]']
          : []),
      ];
      done = (await rewriteJob(store, [job.key], ['data', data, edited.text, ...others])) === 1;
    }
    if (done) return true;
    if (Date.now() > deadline)
      throw new BusyError(`A worker is still at job ${job.id} of ${job.queue}; try again`);
    await sleep(TRY_MS);
  }
}

/** Receipts' warnings outlive their jobs. Those of a job that is gone may be anybody's. */
async function eraseWarnings(store: Store, queue: string, erased: Set<string>): Promise<void> {
  // The newer hash first, since it may become the older meanwhile.
  for (const key of reportKeys(store, queue, 'remarks')) {
    for await (const pairs of scanPairs(store, 'HSCAN', key)) {
      await Promise.all(
        pairs.map(async ([id, report]) => {
          const [job, blanked] = [store.queue(queue).toKey(id), withoutQuotes(report)];
          if (blanked !== report && (erased.has(job) || !(await store.redis.exists(job))))
            await rewriteJob(store, [key], [id, report, blanked]);
        }),
      );
    }
  }
}

/** The event stream repeats jobs' ids, their warnings and the reasons of their failures, which may quote ids too. */
async function eraseEvents(
  store: Store,
  queue: string,
  erased: Set<string>,
  { shows }: Erasure,
): Promise<void> {
  const keyOf = (name: string): string => store.queue(queue).toKey(name);
  const [newest] = await store.redis.xrevrange(keyOf('events'), '+', '-', 'COUNT', 1);
  for (let start = '-'; newest; ) {
    const entries = await store.redis.xrange(keyOf('events'), start, newest[0], 'COUNT', ENTRIES_PER_STEP);
    await Promise.all(
      entries.map(async ([entryId, fields]) => {
        const job = keyOf(fields[fields.indexOf('jobId') + 1] as string);
        const isErased = erased.has(job);
        const mayShow = fields.some((value, at) => at % 2 === 1 && (value.includes('"') || shows(value)));
        if (!isErased && !mayShow) return;
        // A listener may be waiting for a job that still exists, so its entry is deleted only if the job was erased and
        // the entry may quote its data.
        if (!(isErased && mayShow) && (await store.redis.exists(job))) return;
        await store.redis.xdel(keyOf('events'), entryId);
      }),
    );
    if (entries.length < ENTRIES_PER_STEP) return;
    start = `(${entries.at(-1)?.[0]}`;
  }
}

/** Gives whether any job was concerned. It is harmless to repeat. */
export async function eraseFromJobs(store: Store, queues: string[], erasure: Erasure): Promise<boolean> {
  const starts = queues.map((queue) => ({ queue, start: store.queue(queue).toKey('') }));
  const erased = new Set<string>();
  for await (const keys of scanKeys(store, `${store.keyspace.queuePrefix}:`, 'hash')) {
    const jobs = starts.flatMap(({ queue, start }) =>
      keys.filter((key) => key.startsWith(start)).map((key) => ({ queue, id: key.slice(start.length), key })),
    );
    while (jobs.length > 0) {
      const asked = jobs.slice(0, AT_ONCE).map(({ key }) => key);
      const found = await readJobs(store, asked.slice(0, 1), asked);
      await Promise.all(
        jobs.splice(0, found.length).map(async (job, at) => {
          if (await eraseJob(store, job, found[at] as Stored, erasure)) erased.add(job.key);
        }),
      );
    }
  }
  for (const queue of queues) {
    await eraseWarnings(store, queue, erased);
    await eraseEvents(store, queue, erased, erasure);
  }
  return erased.size > 0;
}
