import { defineConfig } from 'vitest/config';

const timeouts = {
  testTimeout: 120_000,
  hookTimeout: 120_000,
  expect: { poll: { timeout: 30_000, interval: 20 } },
};

export default defineConfig({
  test: {
    globalSetup: 'test/support/global-setup.ts',
    maxWorkers: 2,
    projects: [
      { test: { ...timeouts, name: 'main', include: ['test/**/*.test.ts'], exclude: ['test/ops/**'] } },
      // Needs more than Node and Redis: Chromium, promtool, foreman and docker-compose.
      { test: { ...timeouts, name: 'ops', include: ['test/ops/**/*.test.ts'] } },
    ],
  },
});
