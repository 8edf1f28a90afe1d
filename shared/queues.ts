import type { z } from 'zod';
import { followQueue } from './people/events.js';
import { delistQueue, purchaseQueue } from './rankings/events.js';
import { rowQueue } from './rows/events.js';
import type { BaseEvent, InputOf, QueueEvents } from './runtime/events/events.js';
import { cleanupQueue, sessionQueue } from './sessions/events.js';
import { shopQueue } from './shops/events.js';
import { voteQueue } from './votes/events.js';

export const QUEUES = [
  purchaseQueue,
  delistQueue,
  voteQueue,
  sessionQueue,
  cleanupQueue,
  rowQueue,
  shopQueue,
  followQueue,
] as const;

export const QUEUE_NAMES: string[] = QUEUES.map(({ name }) => name);

/** The Procfile's processes. A queue's workers are the process of its name. */
export const PROCESS_NAMES: string[] = ['web', ...QUEUE_NAMES, 'rollup', 'scheduler'];

type InputOfEach<Queue> = Queue extends QueueEvents ? InputOf<Queue> : never;

/** Any event, as a producer writes it. */
export type Event = InputOfEach<(typeof QUEUES)[number]>;

/** Every event's schema, by type. */
export const SCHEMAS: Record<string, z.ZodType<BaseEvent>> = {};
/** Every event's queue, by type. */
export const QUEUE_OF: Record<string, QueueEvents> = {};

for (const queue of QUEUES as readonly QueueEvents[]) {
  for (const [type, schema] of Object.entries(queue.schemas)) {
    if (type in SCHEMAS) throw new Error(`Two queues claim the event type ${type}`);
    SCHEMAS[type] = schema;
    QUEUE_OF[type] = queue;
  }
}
