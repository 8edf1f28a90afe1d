import { Queue } from 'bullmq';
import { expect, onTestFinished } from 'vitest';
import { z } from 'zod';
import { defineQueue } from '../../shared/runtime/events/events.js';
import { id, occurredAt } from '../../shared/runtime/events/fields.js';
import { APPLIED } from '../../shared/runtime/jobs/job.js';
import { testFleet } from '../support/fleet.js';

const queue = defineQueue({
  name: 'note',
  schemas: { note: z.object({ type: z.literal('note'), id, occurredAt }) },
  subject: [],
});

/** A worker whose handler asks `decide` about each event, and a stock producer. */
export async function notes({
  decide = () => APPLIED,
  target = 'standalone',
  settings = {},
  batchSize = 1000,
} = {}) {
  const fleet = await testFleet(target, settings);
  const batches = [];
  const handle = async (events) => {
    const outcomes = await Promise.all(events.map(decide));
    batches.push(events);
    return outcomes;
  };
  const connection = fleet.store.connect('patient');
  const stock = new Queue('note', { connection, prefix: fleet.store.keyspace.queuePrefix });
  onTestFinished(() => connection.disconnect());
  const start = () => fleet.work({ queue, batchSize, open: () => ({ handle }) });
  return {
    ...fleet,
    stock,
    batches,
    seen: () => batches.flat().map((event) => event.id),
    start,
    connection,
    async drain() {
      start();
      await expect.poll(() => stock.getJobCountByTypes('waiting', 'active', 'delayed')).toBe(0);
      return (await stock.getFailed()).reverse();
    },
  };
}
