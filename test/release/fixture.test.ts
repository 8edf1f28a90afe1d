import { expect, onTestFinished, test } from 'vitest';
import { testFleet } from '../support/fleet.js';
import { runCli, spawnWorker } from '../support/processes.js';
import { until } from '../support/until.js';
import {
  ask,
  FIXTURE_QUEUES,
  FIXTURE_SETTINGS,
  fixtureAnswers,
  fixtureRowSource,
  isDrained,
  loadFixture,
} from './fixture.js';

/** An answer may have gained fields, at any depth, but no item. */
async function expectAnswers(client, answers) {
  for (const recorded of answers) {
    const answer = await ask(client, recorded);
    expect.soft({ ...recorded, answer }, recorded.call).toMatchObject(recorded);
  }
}

async function openFixture(target, hashTags) {
  const source = await fixtureRowSource();
  onTestFinished(() => void source.close());
  const settings = { ...FIXTURE_SETTINGS, HASH_TAGS: `${hashTags}`, ROW_SOURCE: source.url };
  const fleet = await testFleet(target, settings);
  await loadFixture(fleet);
  return fleet;
}

test.each([
  ['standalone', false],
  ['standalone', true],
  ['cluster', true],
])('what the release stored gives its answers on %s, hash tags %s', async (target, hashTags) => {
  await expectAnswers((await openFixture(target, hashTags)).client, fixtureAnswers('stored'));
});

test.each([
  ['standalone', false],
  ['cluster', true],
])('the jobs that the release left have the same effect on %s, hash tags %s', async (target, hashTags) => {
  const { env, store, client } = await openFixture(target, hashTags);
  async function start(name) {
    const worker = await spawnWorker(name, env);
    onTestFinished(() => worker.stop('SIGKILL'));
  }
  const answers = fixtureAnswers('drained');
  const rows = answers.filter(({ call }) => call === 'rows.json');
  await Promise.all(FIXTURE_QUEUES.map(start));
  await until(() => isDrained(store));
  await expectAnswers(
    client,
    answers.filter((answer) => !rows.includes(answer)),
  );

  // A row's load may be left to the scheduler, which comes last because it also halves the views of items.
  await start('scheduler');
  await expect
    .poll(() => Promise.all(rows.map((row) => ask(client, row))))
    .toEqual(rows.map((row) => row.answer));

  const failed = JSON.parse((await runCli(['dead', 'list', '--jobs', '--json'], env)).stdout);
  expect(failed.map(({ queue, reason }) => `${queue}: ${reason}`).sort()).toEqual([
    expect.stringMatching(/^purchase: day is sealed: orders of 2024-03-01/),
    'purchase: invalid event: lines: is required',
  ]);
});
