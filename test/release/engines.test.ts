import { readFileSync } from 'node:fs';
import { minVersion, satisfies } from 'semver';
import { expect, test } from 'vitest';

const read = (name) => JSON.parse(readFileSync(new URL(`../../${name}`, import.meta.url), 'utf8'));

test('every locked package supports the oldest Node that `engines` names', () => {
  const oldest = minVersion(read('package.json').engines.node);
  const refusing = Object.entries(read('package-lock.json').packages)
    .filter(([, { engines }]) => !satisfies(oldest, engines?.node ?? '*'))
    .map(([path, { engines }]) => `${path} needs ${engines.node}`);
  expect(refusing).toEqual([]);
});
