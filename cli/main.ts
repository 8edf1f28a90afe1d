#!/usr/bin/env node
import { readFileSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { OrdertallyError } from '../shared/runtime/errors.js';

/**
 * The modules of commands/, and the commands that each exports, as `command` or as `commands`. Only the one asked for
 * is loaded, which keeps workers small.
 */
const MODULES = {
  up: ['up'],
  work: ['work'],
  send: ['send'],
  reads: ['top', 'summary', 'movers', 'ranks', 'together', 'categories', 'attributes', 'products'],
  seller: ['seller'],
  people: ['people'],
  import: ['import'],
  shops: ['connect', 'shops', 'disconnect'],
  source: ['source'],
  status: ['status', 'doctor'],
  pause: ['pause', 'resume'],
  dead: ['dead'],
  link: ['link'],
  orders: ['orders'],
  audit: ['verify', 'uncancel', 'rezone'],
  backup: ['purge', 'export', 'restore'],
};

// The build keeps the output of `help`, since listing the commands would load them all.
if (process.argv.length === 3 && ['--help', '-h'].includes(process.argv[2] as string)) {
  writeSync(1, readFileSync(new URL('help.txt', import.meta.url)));
  process.exit();
}

const { version } = createRequire(import.meta.url)('ordertally/package.json');
const program = new Command('ordertally')
  .description('Exact best sellers, votes, sessions and cached rows, kept by BullMQ workers on Redis')
  .version(version);

const [, , first = ''] = process.argv;
const asked = Object.entries(MODULES).filter(([, names]) => names.includes(first));
for (const [name] of asked.length > 0 || first === '--version' ? asked : Object.entries(MODULES)) {
  const { command, commands = [command] } = await import(`./commands/${name}.js`);
  for (const each of commands) program.addCommand(each);
}

// A reader such as `head` may leave early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit();
});

try {
  await program.parseAsync();
} catch (error) {
  // Redis's refusals explain themselves, as do system errors such as a missing file or a port in use.
  const fromOutside = error instanceof Error && ('syscall' in error || error.name === 'ReplyError');
  const explained = error instanceof OrdertallyError || fromOutside;
  console.error(explained ? `ordertally: ${error.message}` : error instanceof Error ? error.stack : error);
  process.exit(1);
}
