/** A shop's secrets as Redis keeps them: `aes-256-gcm:` and the base64 of nonce, tag and encrypted JSON. */
import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';

const CIPHER = 'aes-256-gcm';
const PREFIX = `${CIPHER}:`;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

export type Secrets = Record<string, unknown>;

/** Kept, since every webhook needs it, and deriving it takes twice as long as decrypting. */
let derived: { secretKey: string; key: Buffer } | undefined;

function deriveKey(secretKey: string): Buffer {
  if (derived?.secretKey !== secretKey)
    derived = {
      secretKey,
      key: Buffer.from(hkdfSync('sha256', secretKey, '', 'ordertally shop secrets', 32)),
    };
  return derived.key;
}

/** False for the plain JSON that format 1 stored. */
export const isEncrypted = (stored: string): boolean => !stored.startsWith('{');

/** The seller's id is authenticated too, so that secrets copied to another seller do not open there. */
export function encryptSecrets(secrets: Secrets, sellerId: string, secretKey: string): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, deriveKey(secretKey), nonce).setAAD(Buffer.from(sellerId));
  const encrypted = Buffer.concat([cipher.update(JSON.stringify(secrets)), cipher.final()]);
  return PREFIX + Buffer.concat([nonce, cipher.getAuthTag(), encrypted]).toString('base64');
}

/** Null if they are encrypted and the key is missing or another, or if they were altered. */
export function decryptSecrets(
  stored: string,
  sellerId: string,
  secretKey: string | undefined,
): Secrets | null {
  if (!isEncrypted(stored)) return JSON.parse(stored);
  if (!secretKey) return null;
  const bytes = Buffer.from(stored.slice(PREFIX.length), 'base64');
  const [nonce, rest] = [bytes.subarray(0, NONCE_BYTES), bytes.subarray(NONCE_BYTES)];
  try {
    const decipher = createDecipheriv(CIPHER, deriveKey(secretKey), nonce, { authTagLength: TAG_BYTES })
      .setAAD(Buffer.from(sellerId))
      .setAuthTag(rest.subarray(0, TAG_BYTES));
    return JSON.parse(`${Buffer.concat([decipher.update(rest.subarray(TAG_BYTES)), decipher.final()])}`);
  } catch {
    return null;
  }
}
