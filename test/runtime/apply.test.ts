import { expect, test } from 'vitest';
import { apply } from '../../shared/runtime/jobs/executor.js';
import { APPLIED, rejected, retry } from '../../shared/runtime/jobs/job.js';
import { testFleet } from '../support/fleet.js';

/** Applies 24,000 events with a handler that throws `reason` at any batch that holds a bad one. */
async function applyWith(isBad, reason = 'broken') {
  const { context } = await testFleet();
  const events = Array.from({ length: 24_000 }, (_, n) => ({
    type: 'note',
    n,
    seller: n === 777 ? 'b' : 'a',
  }));
  const applied = [];
  let calls = 0;
  const handle = async (batch) => {
    calls++;
    if (batch.some(isBad)) throw new Error(reason);
    for (const { n } of batch) applied.push(n);
    return batch.map(() => APPLIED);
  };
  return { outcomes: await apply({ handle }, events, context, 'seller'), applied, calls };
}

test("a failure that is no event's fault has the batch retried whole", async () => {
  const { outcomes, calls } = await applyWith(() => true);
  expect([outcomes, calls]).toEqual([Array(24_000).fill(retry('broken')), 17]);
});

test('events at fault stand alone, and every other is applied once', async () => {
  const bad = [0, 5000, 23_999];
  const { outcomes, applied, calls } = await applyWith(({ n }) => bad.includes(n), 'WRONGTYPE');
  expect(outcomes).toEqual(outcomes.map((_, n) => (bad.includes(n) ? rejected('WRONGTYPE') : APPLIED)));
  expect([applied.length, new Set(applied).size]).toEqual([23_997, 23_997]);
  expect(calls).toBeLessThan(150);
});

test("one seller's fault spares another, however few its events", async () => {
  const { outcomes, applied, calls } = await applyWith(({ seller }) => seller === 'a');
  expect([applied, outcomes[777], outcomes[778]]).toEqual([[777], APPLIED, retry('broken')]);
  expect(calls).toBeLessThan(50);
});

test('a handler that timed out is told to stop', async () => {
  const { context } = await testFleet('standalone', { JOB_TIMEOUT: '1s' });
  const signals = [];
  const handle = (_events, _now, signal) => new Promise(() => signals.push(signal));
  expect(await apply({ handle }, [{}, {}], context)).toEqual(Array(2).fill(retry('timed out after 1000 ms')));
  expect(signals.map(({ aborted }) => aborted)).toEqual([true]);
});
