// What a worker leaves for a producer's receipt. BullMQ's return values would do only if completed jobs were kept:
// a full job takes up to 4 MB, its proof here about 110 bytes. Its events stream holds only the last 10,000 entries.
import { createHash } from 'node:crypto';
import { z } from 'zod';
import { script } from '../redis/lua.js';
import type { Store } from '../redis/store.js';
import { isDone, type Outcome, type Report, type StoredJob } from './job.js';

const positions = z.array(z.int().min(0));

const report: z.ZodType<Report> = z.object({
  unchanged: positions,
  warnings: z.array(z.object({ message: z.string(), positions })),
  split: positions,
  held: positions,
});

export const emptyReport = (): Report => ({ unchanged: [], warnings: [], split: [], held: [] });

/** A job keeps its report as its progress while some events are held. Any program may have written there. */
export const parseReport = (progress: unknown): Report | undefined =>
  progress ? report.safeParse(progress).data : undefined;

/** Adds one attempt's outcomes to the report of the attempts before it, which left only the held events. */
export function reportOn(outcomes: Outcome[], before?: Report): Report {
  const { unchanged, warnings, split } = before ? structuredClone(before) : emptyReport();
  const held: number[] = [];
  const warned = new Map<string, number[]>();
  for (let at = 0; at < outcomes.length; at++) {
    const outcome = outcomes[at] as Outcome;
    const position = before?.held[at] ?? at;
    if (outcome.kind === 'repeat') unchanged.push(position);
    if (!isDone(outcome)) (outcome.kind === 'later' ? held : split).push(position);
    else if (outcome.warning && !warned.get(outcome.warning)?.push(position))
      warned.set(outcome.warning, [position]);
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
 * Two ledgers a queue, so that a flood of warnings pushes out no proof. `proofs` has each finished job with the
 * events split off from it, and `remarks` what was unchanged or warned of. See lua/file-reports.lua.
 */
export function ledgerKeys(
  { keyspace }: Store,
  queue: string,
  ledger: 'proofs' | 'remarks',
): [string, string] {
  const key = `${keyspace.queuePrefix}:ordertally-${ledger}:${queue}`;
  return [key, `${key}:older`];
}

const KEEP_MS = 3_600_000;
/** Of each half of a ledger: about 150,000 proofs. */
const KEEP_BYTES = 16 * 2 ** 20;

const fileScript = script<null>(import.meta.url, 'file-reports');

export interface Finished {
  jobId: string;
  report: Report;
}

/** Records that jobs were worked off. It comes before their completion, so a job that is gone without it never was. */
export async function fileReports(
  store: Store,
  queue: string,
  jobs: Finished[],
  keepBytes = KEEP_BYTES,
): Promise<void> {
  const proofs: string[] = [];
  const remarks: string[] = [];
  for (const { jobId, report } of jobs) {
    const { unchanged, warnings, split } = report;
    proofs.push(jobId, split.join());
    if (unchanged.length + warnings.length > 0) remarks.push(jobId, JSON.stringify({ unchanged, warnings }));
  }
  const keys = [...ledgerKeys(store, queue, 'proofs'), ...ledgerKeys(store, queue, 'remarks')];
  await fileScript(store, keys, [KEEP_MS, keepBytes, JSON.stringify(proofs), JSON.stringify(remarks)]);
}

/** The report of a finished job, or undefined if there is no proof that it was worked off. */
export async function readReport(store: Store, queue: string, jobId: string): Promise<Report | undefined> {
  // In this order, since an entry may move from the newer half to the older between the two.
  const find = async ([newer, older]: [string, string]): Promise<string | null> =>
    (await store.redis.hget(newer, jobId)) ?? store.redis.hget(older, jobId);
  const [proof, remarks] = await Promise.all([
    find(ledgerKeys(store, queue, 'proofs')),
    find(ledgerKeys(store, queue, 'remarks')),
  ]);
  if (proof === null) return undefined;
  return { ...emptyReport(), ...JSON.parse(remarks ?? '{}'), split: JSON.parse(`[${proof}]`) };
}
