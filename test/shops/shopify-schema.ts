import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { buildClientSchema } from 'graphql';
import { API_VERSION } from '../../shared/shops/shopify/api.js';

/** Shopify's own package. Installing it would bring its whole CLI, so only its archive is fetched, once. */
const PACKAGE = '@shopify/dev-mcp@1.16.0';
const FILE = `admin_${API_VERSION}.json.gz`;
const CACHE = fileURLToPath(new URL('../../node_modules/.cache/shopify/', import.meta.url));

function fetchSchema() {
  mkdirSync(CACHE, { recursive: true });
  const cwd = mkdtempSync(join(CACHE, 'fetch-'));
  try {
    const archive = execFileSync('npm', ['pack', '--silent', '--ignore-scripts', PACKAGE], { cwd });
    const member = `package/dist/data/${FILE}`;
    execFileSync('tar', ['-xzf', `${archive}`.trim(), member], { cwd });
    renameSync(join(cwd, member), join(CACHE, FILE));
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

if (!existsSync(join(CACHE, FILE))) fetchSchema();

/** The Admin API's published schema, of the version that is asked for. */
export const schema = buildClientSchema(JSON.parse(`${gunzipSync(readFileSync(join(CACHE, FILE)))}`).data, {
  assumeValid: true,
});
