import { Command } from 'commander';
import { parseField, parseId } from '../../shared/runtime/events/fields.js';
import { Links, lifetime } from '../../workers/web/access/links.js';
import { offlineConfig } from '../connect.js';

export const command = new Command('link')
  .description("print a signed, expiring link that opens one seller's page and nothing else")
  .argument('<seller>')
  .option('--expires-in <duration>', 'how long it works, such as 12h or 30d', '7d')
  .option('--json', 'print the token and the time of expiry too')
  .action((seller: string, { expiresIn, json }: { expiresIn: string; json?: true }) => {
    const lifetimeMs = parseField('--expires-in', lifetime, expiresIn);
    const link = new Links(offlineConfig()).make(parseId('seller', seller), lifetimeMs, Date.now());
    console.log(json ? JSON.stringify(link) : link.url);
  });
