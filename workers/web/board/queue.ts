import { type FinishedStatus, Job, type JobJson, type MinimalQueue, Queue } from 'bullmq';
import { HIDDEN } from '../../../shared/operations/redact.js';
import { HttpError } from '../routes.js';

/** The board's forms start from what it shows, and saving that would put the placeholder in a token's place. */
export function refuseHidden(data: unknown): void {
  if (JSON.stringify(data)?.includes(HIDDEN)) {
    throw new HttpError(400, `The data contains ${HIDDEN}; write the real value in its place`);
  }
}

class BoardJob extends Job {
  /** BullMQ would fail the whole listing, with an error that quotes the data. */
  static override fromJSON<T, R, N extends string>(
    queue: MinimalQueue,
    json: JobJson,
    id?: string,
  ): Job<T, R, N> {
    // biome-ignore lint/complexity/noThisInStatic: `Job.fromJSON` would make a Job, not a BoardJob
    const read = (data: string): Job<T, R, N> => super.fromJSON<T, R, N>(queue, { ...json, data }, id);
    try {
      return read(json.data);
    } catch {
      return read(JSON.stringify({ notJson: HIDDEN }));
    }
  }

  /** With all its attempts again, as from the command line. */
  override retry(state?: FinishedStatus): Promise<void> {
    return super.retry(state, { resetAttemptsMade: true, resetAttemptsStarted: true });
  }

  override async updateData(data: unknown): Promise<void> {
    refuseHidden(data);
    await super.updateData(data);
  }
}

/** A queue whose jobs are safe to list, edit and retry. */
export class BoardQueue extends Queue {
  protected override get Job(): typeof Job {
    return BoardJob as typeof Job;
  }
}
