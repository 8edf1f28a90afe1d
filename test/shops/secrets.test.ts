import { expect, test } from 'vitest';
import { decryptSecrets, encryptSecrets, isEncrypted } from '../../shared/shops/secrets.js';

const KEY = 'k'.repeat(32);
const secrets = { secret: 'signs the deliveries ☕', keySecret: 'opens the API' };

test('secrets open only with their key, for their seller, and unaltered', () => {
  const stored = encryptSecrets(secrets, 's', KEY);
  expect(isEncrypted(stored)).toBe(true);
  expect(decryptSecrets(stored, 's', KEY)).toEqual(secrets);
  expect(encryptSecrets(secrets, 's', KEY)).not.toBe(stored);
  const [prefix, base64] = stored.split(':');
  const bytes = Buffer.from(base64, 'base64');
  expect(bytes.includes('opens the API')).toBe(false);

  expect(decryptSecrets(stored, 's', 'j'.repeat(32))).toBeNull();
  expect(decryptSecrets(stored, 's', undefined)).toBeNull();
  expect(decryptSecrets(stored, 'other', KEY)).toBeNull();
  for (const at of bytes.keys())
    for (const damaged of [bytes.subarray(0, at), Buffer.from(bytes.with(at, bytes[at] ^ 1))])
      expect(decryptSecrets(`${prefix}:${damaged.toString('base64')}`, 's', KEY)).toBeNull();
});

test('the plain secrets of format 1 open with or without a key', () => {
  const stored = JSON.stringify(secrets);
  expect(isEncrypted(stored)).toBe(false);
  for (const key of [KEY, undefined]) expect(decryptSecrets(stored, 's', key)).toEqual(secrets);
});
