import { createReadStream } from 'node:fs';
import { text } from 'node:stream/consumers';
import { Command } from 'commander';
import { parseEventText } from '../../shared/client/event-text.js';
import { type Prepared, prepare, Stamps } from '../../shared/client/prepare.js';
import { chunks } from '../../shared/runtime/batcher.js';
import { describeIssue, InvalidInputError, OrdertallyError } from '../../shared/runtime/errors.js';
import { MAX_JOB_EVENTS } from '../../shared/runtime/events/events.js';
import { connected } from '../connect.js';
import { decode, encodingOption } from '../decode.js';
import { describeApplied, Outbox } from '../outbox.js';
import { counted, printable } from '../terminal.js';

const MAX_MEGABYTES = 50;
const FAULTS_SHOWN = 50;

async function readText(file: string, name: string, encoding: string): Promise<string> {
  if (file === '-' && process.stdin.isTTY)
    throw new OrdertallyError('Name a file of events, or pipe them in');
  const pieces: Buffer[] = [];
  let size = 0;
  for await (const piece of file === '-' ? process.stdin : createReadStream(file)) {
    size += piece.length;
    if (size > MAX_MEGABYTES * 1e6)
      throw new OrdertallyError(`${name} is larger than ${MAX_MEGABYTES} MB. Split it, and send each part`);
    pieces.push(piece);
  }
  return text(decode(name, [Buffer.concat(pieces)], encoding));
}

/** Validates every event before any is sent, and tells where each stood. */
function readEvents(input: string, name: string): { prepared: Prepared; place: string }[] {
  if (input.trim() === '') throw new OrdertallyError(`${name} is empty`);
  let lines: number[] | undefined;
  const placeOf = (index: number): string => (lines ? `line ${lines[index]}` : `event ${index + 1}`);
  try {
    const parsed = parseEventText(input);
    lines = parsed.lines;
    return prepare(parsed.events, new Stamps()).map((prepared, index) => ({
      prepared,
      place: placeOf(index),
    }));
  } catch (error) {
    if (!(error instanceof InvalidInputError)) throw error;
    const faults = error.issues
      .slice(0, FAULTS_SHOWN)
      .map(
        ({ index, ...issue }) => (index === undefined ? '' : `${placeOf(index)}: `) + describeIssue(issue),
      );
    if (error.issues.length > FAULTS_SHOWN) faults.push('and more');
    throw new OrdertallyError([`Nothing was sent from ${name}:`, ...faults].join('\n  '));
  }
}

export const command = new Command('send')
  .description('queue events from JSON or NDJSON; if one is invalid, none is queued')
  .argument('[file]', `one event, an array, or one event a line, up to ${MAX_MEGABYTES} MB`, '-')
  .option('--wait', 'return once the events are applied')
  .addOption(encodingOption())
  .action(async (file: string, { wait = false, encoding }: { wait?: boolean; encoding: string }) => {
    const name = file === '-' ? 'standard input' : file;
    const events = readEvents(await readText(file, name, encoding), name);
    const applied = await connected(async ({ store }) => {
      const outbox = new Outbox(store, {
        warn: console.error,
        warned: (place, message) => console.error(printable(`${place}: warning: ${message}`)),
        failed: (place, reason) => console.error(printable(`${place} failed: ${reason}`)),
      });
      for (const batch of chunks(events, MAX_JOB_EVENTS)) await outbox.send(batch);
      await outbox.finish(wait);
      return outbox.applied;
    });

    const { fresh, failed } = applied;
    const sent = `${wait ? 'Applied' : 'Queued'} ${counted(events.length - failed, 'event')}`;
    const outcome = wait && fresh === 0 ? 'Nothing changed' : sent;
    console.log(failed > 0 ? `${outcome}; ${failed} failed: see \`ordertally dead list\`` : outcome);
    if (wait) console.log(describeApplied(applied));
    if (failed > 0) process.exitCode = 2;
  });
