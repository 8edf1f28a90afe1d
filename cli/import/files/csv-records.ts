import { on } from 'node:events';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { Options } from 'csv-parse';

/** A thread runs only built code, also when this module is run from its source. */
const THREAD = join(
  createRequire(import.meta.url).resolve('ordertally/package.json'),
  '../dist/cli/import/files/csv-thread.js',
);
const PIECES_AHEAD = 8;

/** The records that one piece of text completed. */
export interface Parsed {
  records: string[][];
  /** If the parser gave up: how many records it had read in all. */
  brokenAfter?: number | undefined;
}

/** Parses on a second core, as that is half the work of reading a file. */
export async function* parseRecords(text: AsyncIterable<string>, options: Options): AsyncGenerator<Parsed> {
  const thread = new Worker(THREAD, { workerData: options, execArgv: [] });
  const answers = on(thread, 'message');
  const answer = async (): Promise<Parsed> => JSON.parse((await answers.next()).value[0]);
  try {
    let ahead = 0;
    for await (const piece of text) {
      thread.postMessage(piece);
      if (ahead < PIECES_AHEAD) ahead++;
      else yield answer();
    }
    thread.postMessage(null);
    for (; ahead >= 0; ahead--) yield answer();
  } finally {
    await thread.terminate();
  }
}
