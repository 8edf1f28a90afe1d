import { z } from 'zod';
import { defineQueue } from '../runtime/events/events.js';
import { expecting, id, occurredAt } from '../runtime/events/fields.js';

const schedule = z.object({
  type: z.literal('row.schedule'),
  rowId: id,
  delay: z.number(expecting('a number of seconds')),
  occurredAt,
});

export const rowQueue = defineQueue({
  name: 'cache-row',
  schemas: { 'row.schedule': schedule },
  subject: ['rowId'],
});

export const REFRESH = 'row.refresh';

/** The queue as its worker sees it: with the scheduler's job, which is no event for producers. */
export const rowWorkerQueue = defineQueue({
  ...rowQueue,
  schemas: { ...rowQueue.schemas, [REFRESH]: z.object({ type: z.literal(REFRESH), occurredAt }) },
});
