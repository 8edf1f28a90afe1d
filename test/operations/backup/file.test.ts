import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { testFleet } from '../../support/fleet.js';
import { linesOf, SAMPLE, tempFile, writeLines } from './site.js';

const [BYTES, LINES] = [readFileSync(SAMPLE), linesOf(SAMPLE)];
const BODY = LINES.slice(0, -1);
const packed = (lines) => (file) => writeFileSync(file, gzipSync(`${lines.join('\n')}\n`));
const summed = (lines) => (file) => writeLines(file, lines);
const raw = (bytes) => (file) => writeFileSync(file, bytes);
const changed = (lines, from, to) => lines.map((line) => line.replace(from, to));

test.each([
  ['cut in half', raw(BYTES.subarray(0, BYTES.length / 2)), 'cut or altered'],
  ['short of one byte', raw(BYTES.subarray(0, -1)), 'cut or altered'],
  ['with a bit changed', raw(BYTES.map((byte, at) => (at === 900 ? byte ^ 1 : byte))), 'cut or altered'],
  ['joined to another', raw(Buffer.concat([BYTES, BYTES])), 'goes on after its checksum'],
  ['edited and packed again', packed(changed(LINES, 'Tokyo', 'Seoul')), 'checksum does not match'],
  ["with a part's name edited", packed(changed(LINES, '"rows"', '"cows"')), 'checksum does not match'],
  ['short of a line', packed(LINES.toSpliced(3, 1)), 'checksum does not match'],
  ['cut at a line', packed(BODY), 'ends before its checksum'],
  ['that is empty', raw(''), 'not an export'],
  ['of text', raw('Order,SKU\n'), 'not an export'],
  ['of other packed text', packed(['Order,SKU']), 'not an export'],
  [
    'of a newer version',
    packed(changed(LINES, '"version":1', '"version":3')),
    'in version 3 of the export format',
  ],
  ['with an unknown part', summed([...BODY, '{"part":"reviews","entry":{}}']), 'a part "reviews"'],
  [
    'with an unknown key',
    summed([
      BODY[0].replace('"version":1', '"version":2'),
      '{"part":"sellers","entry":{"id":"s","pieces":[{"name":"meta","values":[]}]}}',
    ]),
    'sellers cannot be read',
  ],
])('a file %s is refused before anything is written', async (_how, write, message) => {
  const [fleet, file] = [await testFleet(), tempFile()];
  write(file);
  await expect(fleet.client.backup.restore(file)).rejects.toThrow(message);
  expect(await fleet.keys()).toEqual([]);
});

test('an empty store gives a private file that restores, and a bad path an error that names it', async () => {
  const [{ client }, file] = [await testFleet(), tempFile()];
  expect(await client.backup.export(file)).toEqual({});
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(await client.backup.restore(file)).toEqual({});

  const folder = dirname(file);
  await expect(client.backup.export(folder)).rejects.toThrow(`${folder} is not a regular file`);
  await expect(client.backup.restore(folder)).rejects.toThrow(`${folder} is not a regular file`);
  await expect(client.backup.export(join(folder, 'no/such'))).rejects.toThrow(/ENOENT.*no\/such/);
});
