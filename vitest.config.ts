import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

const LONGEST = /\/(package|steps|short|source|image|demo|up)\.test\.ts$/;

/** On a new machine vitest starts the largest files first, and these would end the run with one core idle. */
class LongestFirst extends BaseSequencer {
  override async sort(files) {
    const isLong = ({ moduleId }) => Number(LONGEST.test(moduleId));
    return (await super.sort(files)).sort((a, b) => isLong(b) - isLong(a));
  }
}

const common = {
  testTimeout: 120_000,
  hookTimeout: 120_000,
  expect: { poll: { timeout: 30_000, interval: 20 } },
  // Loading the source again for each file would cost more than most files' tests. Tests keep apart by their key
  // prefixes, and what one has replaced is put back before the next.
  isolate: false,
  restoreMocks: true,
  unstubEnvs: true,
};

export default defineConfig({
  test: {
    globalSetup: 'test/support/global-setup.ts',
    // More than two cores' worth, as tests spend much of their time waiting for servers.
    maxWorkers: 3,
    sequence: { sequencer: LongestFirst },
    projects: [
      {
        test: { ...common, name: 'main', include: ['test/**/*.test.ts'], exclude: ['test/{faults,ops}/**'] },
      },
      { test: { ...common, name: 'faults', include: ['test/faults/**/*.test.ts'] } },
      // Needs more than Node and Redis: Chromium, PostgreSQL, MariaDB, promtool, foreman and docker-compose.
      { test: { ...common, name: 'ops', include: ['test/ops/**/*.test.ts'] } },
    ],
  },
});
