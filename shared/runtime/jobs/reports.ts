// What a worker leaves for a producer's receipt. BullMQ's return values would do only if completed jobs were kept:
// a full job takes up to 4 MB, and its proof here about 110 bytes. QueueEvents sees only the last 10,000 events.
import { createHash } from 'node:crypto';
import { z } from 'zod';
import { script } from '../redis/lua.js';
import type { Store } from '../redis/store.js';
import { isDone, type Outcome, type StoredJob } from './job.js';

const positions = z.array(z.int().min(0));

const report = z.object({
  unchanged: positions,
  warnings: z.array(z.object({ message: z.string(), positions })),
  /** These failed, and went on in jobs of their own. */
  split: positions,
  /** These are delayed, and come back in the same job. */
  held: positions,
});

/** What became of a job's events, by their positions in it. One that is neither split nor held was applied. */
export type Report = z.output<typeof report>;

export const emptyReport = (): Report => ({ unchanged: [], warnings: [], split: [], held: [] });

/** A job keeps its report as its progress while some events are delayed. Any program may have written there. */
export const parseReport = (progress: unknown): Report | undefined =>
  progress ? report.safeParse(progress).data : undefined;

/** Adds one attempt's outcomes to the report of the attempts before it, which left only the delayed events. */
export function reportOn(outcomes: Outcome[], before?: Report): Report {
  const { unchanged, warnings, split } = before ? structuredClone(before) : emptyReport();
  const held: number[] = [];
  const warned = new Map<string, number[]>();
  for (const [at, outcome] of outcomes.entries()) {
    const position = before?.held[at] ?? at;
    if (outcome.kind === 'repeat') unchanged.push(position);
    if (!isDone(outcome)) (outcome.kind === 'later' ? held : split).push(position);
    else if (outcome.warning) {
      if (!warned.has(outcome.warning)) warned.set(outcome.warning, []);
      warned.get(outcome.warning)?.push(position);
    }
  }
  for (const [message, positions] of warned) warnings.push({ message, positions });
  return { unchanged, warnings, split, held };
}

/** Starts the id of a job that has a receipt. Nobody asks for the report of a stock producer's job. */
export const SENT = 'sent-';

/** The id of the job in which a failed event goes on alone. It is derived, so a redelivery adds no job twice. */
export function splitId({ id, timestamp }: Pick<StoredJob, 'id' | 'timestamp'>, position: number): string {
  return `split-${createHash('sha1').update(`${timestamp} ${id}`).digest('hex').slice(0, 20)}-${position}`;
}

/** A split job holds one event even if its data is an array, or a nested array would be applied. */
export const isSplit = (jobId: string): boolean => /^split-[0-9a-f]{20}-\d+$/.test(jobId);

/**
 * Reports are kept in two logs a queue, each a newer and an older hash. `proofs` has each finished job with the events
 * split off from it. `remarks` has what was unchanged or warned of, so that a flood of warnings pushes out no proof.
 */
export function reportKeys({ keyspace }: Store, queue: string, log: 'proofs' | 'remarks'): [string, string] {
  const key = `${keyspace.queuePrefix}:ordertally-${log}:${queue}`;
  return [key, `${key}:older`];
}

const KEEP_MS = 3_600_000;
/** Of each hash: about 150,000 proofs. */
const KEEP_BYTES = 16 * 2 ** 20;

const fileScript = script<null>(import.meta.url, 'file-reports');

/** Records that jobs were run. This precedes their completion, so a job that is gone with no report was removed unrun. */
export async function fileReports(
  store: Store,
  queue: string,
  jobs: { jobId: string; report: Report }[],
  keepBytes = KEEP_BYTES,
): Promise<void> {
  const proofs: string[] = [];
  const remarks: string[] = [];
  for (const { jobId, report } of jobs) {
    const { unchanged, warnings, split } = report;
    proofs.push(jobId, split.join());
    if (unchanged.length + warnings.length > 0) remarks.push(jobId, JSON.stringify({ unchanged, warnings }));
  }
  const keys = [...reportKeys(store, queue, 'proofs'), ...reportKeys(store, queue, 'remarks')];
  await fileScript(store, keys, [KEEP_MS, keepBytes, JSON.stringify(proofs), JSON.stringify(remarks)]);
}

/** The report of a finished job, or undefined if there is no proof that it was run. */
export async function readReport(store: Store, queue: string, jobId: string): Promise<Report | undefined> {
  // In this order, since an entry may move from the newer hash to the older between the two.
  const find = async ([newer, older]: [string, string]): Promise<string | null> =>
    (await store.redis.hget(newer, jobId)) ?? store.redis.hget(older, jobId);
  const [proof, remarks] = await Promise.all([
    find(reportKeys(store, queue, 'proofs')),
    find(reportKeys(store, queue, 'remarks')),
  ]);
  if (proof === null) return undefined;
  return { ...emptyReport(), ...JSON.parse(remarks ?? '{}'), split: JSON.parse(`[${proof}]`) };
}
