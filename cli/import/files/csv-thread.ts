// Parsing is half the work of reading a large file, about 7 s for a million rows, so it is done on a second core.
import { on } from 'node:events';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { parentPort, Worker, workerData } from 'node:worker_threads';
import { type Options, Parser } from 'csv-parse';

const PIECES_AHEAD = 8;
/** This module as built. A thread cannot run its source, as tests do. */
const BUILT = join(
  createRequire(import.meta.url).resolve('ordertally/package.json'),
  '../dist/cli/import/files/csv-thread.js',
);

/** The records that one piece of text completed. */
interface Parsed {
  records: string[][];
  /** If the parser gave up: how many records it had read in all. */
  brokenAfter: number | undefined;
}

/** Gives a function that takes each piece of a text, and then null for its end. */
function pieceParser(options: Options): (piece: string | null) => Promise<Parsed> {
  // A piece's records are taken all at once, so the parser must never wait for room.
  const parser = new Parser({ ...options, readableHighWaterMark: 2 ** 30 } as Options).on('error', () => {});
  return async (piece) => {
    const error = await new Promise((done) =>
      piece === null ? parser.end(done as () => void) : parser.write(piece, done),
    );
    const records: string[][] = [];
    for (let cells = parser.read(); cells; cells = parser.read()) records.push(cells);
    return { records, brokenAfter: error ? parser.info.records : undefined };
  };
}

/** For a text that takes less time to parse than a thread takes to start. */
export async function* parseWhole(options: Options, text: string): AsyncGenerator<Parsed> {
  const parse = pieceParser(options);
  yield parse(text);
  yield parse(null);
}

export async function* parseInThread(
  csv: Options,
  head: string,
  rest: AsyncIterable<string>,
): AsyncGenerator<Parsed> {
  const thread = new Worker(BUILT, { workerData: { csv }, execArgv: [] });
  const answers = on(thread, 'message');
  const answer = async (): Promise<Parsed> => JSON.parse((await answers.next()).value[0]);
  try {
    thread.postMessage(head);
    let ahead = 1;
    for await (const piece of rest) {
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

// The thread's side. It answers in JSON, which is read several times faster than a cloned message.
if (parentPort && workerData?.csv) {
  const parse = pieceParser(workerData.csv);
  for await (const [piece] of on(parentPort, 'message'))
    parentPort.postMessage(JSON.stringify(await parse(piece)));
}
