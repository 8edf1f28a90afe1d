import { Command } from 'commander';
import { parseField, parseId } from '../../shared/runtime/events/fields.js';
import { loadConfig } from '../../shared/runtime/process/config.js';
import { Links, lifetime } from '../../workers/web/access/links.js';

export const command = new Command('link')
  .description("print a signed, expiring link that opens one seller's page and nothing else")
  .argument('<seller>')
  .option('--expires-in <duration>', 'how long it works, such as 12h or 30d', '7d')
  .option('--json', 'print the token and the time of expiry too')
  .action((seller: string, { expiresIn, json }: { expiresIn: string; json?: true }) => {
    // Signing needs no Redis.
    const config = loadConfig({ ...process.env, REDIS_URL: process.env.REDIS_URL || 'redis://127.0.0.1' });
    const lifetimeMs = parseField('--expires-in', lifetime, expiresIn);
    const link = new Links(config).make(parseId('seller', seller), lifetimeMs, Date.now());
    console.log(json ? JSON.stringify(link) : link.url);
  });
