#!/usr/bin/env node
import { readFileSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { OrdertallyError } from '../shared/runtime/errors.js';

/** Each module exports its `command`. Only the one asked for is loaded, which keeps workers small. */
const COMMANDS = [
  'up',
  'work',
  'send',
  'top',
  'summary',
  'movers',
  'ranks',
  'together',
  'categories',
  'attributes',
  'products',
  'seller',
  'people',
  'import',
  'connect',
  'shops',
  'disconnect',
  'source',
  'status',
  'doctor',
  'pause',
  'resume',
  'dead',
  'link',
  'orders',
  'verify',
  'uncancel',
  'rezone',
  'purge',
  'export',
  'restore',
];

// The build keeps the output of `help`, since listing the commands would load them all.
if (process.argv.length === 3 && ['--help', '-h'].includes(process.argv[2] as string)) {
  writeSync(1, readFileSync(new URL('help.txt', import.meta.url)));
  process.exit();
}

const { version } = createRequire(import.meta.url)('ordertally/package.json');
const program = new Command('ordertally')
  .description('Exact best sellers, votes, sessions and cached rows, kept by BullMQ workers on Redis')
  .version(version);

const asked = COMMANDS.filter((name) => name === process.argv[2]);
for (const name of asked.length > 0 || process.argv[2] === '--version' ? asked : COMMANDS) {
  const { command }: { command: Command } = await import(`./commands/${name}.js`);
  program.addCommand(command);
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
