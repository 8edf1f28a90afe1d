import { test } from 'vitest';
import { type Scenario, Trial } from './trial.js';

/** Runs the short form of each, side by side, since they spend much of their time waiting for a lock or a failover. */
export function testShortForms(scenarios: Scenario[]) {
  test.concurrent.for(scenarios)('$name', { timeout: 300_000 }, async (scenario, { expect }) => {
    const { problems, tally } = await new Trial({ short: true, seed: 1 }).run(scenario);
    expect(problems).toEqual([]);
    expect(tally.compared).toBeGreaterThan(0);
  });
}
