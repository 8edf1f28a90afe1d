import { test } from 'vitest';
import { SCENARIOS } from './scenarios/index.js';
import { Trial } from './trial.js';

// Side by side, since each spends most of its time waiting for a lock or a failover.
test.concurrent.for(SCENARIOS)('$name', { timeout: 300_000 }, async (scenario, { expect }) => {
  const { problems, tally } = await new Trial({ short: true, seed: 1 }).run(scenario);
  expect(problems).toEqual([]);
  expect(tally.compared).toBeGreaterThan(0);
});
