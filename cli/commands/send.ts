import { createReadStream } from 'node:fs';
import { Command } from 'commander';
import { parseEventText } from '../../shared/client/event-text.js';
import { type Prepared, prepare } from '../../shared/client/prepare.js';
import { Stamps } from '../../shared/client/stamps.js';
import { describeIssue, InvalidInputError, OrdertallyError } from '../../shared/runtime/errors.js';
import { MAX_JOB_EVENTS } from '../../shared/runtime/events/events.js';
import { connected } from '../connect.js';
import { decode, encodingOption } from '../decode.js';
import { describeApplied, Outbox } from '../outbox.js';
import { printable } from '../terminal.js';

const MAX_MEGABYTES = 50;
const FAULTS_SHOWN = 50;

async function readText(file: string, name: string, encoding: string): Promise<string> {
  if (file === '-' && process.stdin.isTTY)
    throw new OrdertallyError('Name a file of events, or pipe them in');
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of file === '-' ? process.stdin : createReadStream(file)) {
    size += chunk.length;
    if (size > MAX_MEGABYTES * 1e6) {
      throw new OrdertallyError(`${name} is larger than ${MAX_MEGABYTES} MB. Split it, and send each part`);
    }
    chunks.push(chunk);
  }
  let text = '';
  for await (const part of decode(name, [Buffer.concat(chunks)], encoding)) text += part;
  return text;
}

/** Validates every event before any is sent, and tells where each stood. */
function readEvents(text: string, name: string): { prepared: Prepared[]; placeOf(index: number): string } {
  let lines: number[] | undefined;
  const placeOf = (index: number): string => (lines ? `line ${lines[index]}` : `event ${index + 1}`);
  try {
    const parsed = parseEventText(text);
    lines = parsed.lines;
    return { prepared: prepare(parsed.events, new Stamps()), placeOf };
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
    const text = await readText(file, name, encoding);
    if (text.trim() === '') throw new OrdertallyError(`${name} is empty`);
    const { prepared, placeOf } = readEvents(text, name);

    let failed = 0;
    const applied = await connected(async (connection) => {
      const outbox = new Outbox(connection, {
        warn: console.error,
        warned: (place, message) => console.error(printable(`${place}: warning: ${message}`)),
        failed(place, reason) {
          failed++;
          console.error(printable(`${place} failed: ${reason}`));
        },
      });
      for (let from = 0; from < prepared.length; from += MAX_JOB_EVENTS) {
        const events = prepared.slice(from, from + MAX_JOB_EVENTS);
        await outbox.send(
          events,
          events.map((_, index) => placeOf(from + index)),
        );
      }
      await outbox.finish(wait);
      return outbox.applied;
    });

    const sent = prepared.length - failed;
    const events = `${sent.toLocaleString('en')} event${sent === 1 ? '' : 's'}`;
    const waited = applied.fresh > 0 ? `Applied ${events}` : 'Nothing changed';
    const outcome = wait ? waited : `Queued ${events}`;
    console.log(failed > 0 ? `${outcome}; ${failed} failed: see \`ordertally dead list\`` : outcome);
    if (wait) console.log(describeApplied(applied));
    if (failed > 0) process.exitCode = 2;
  });
