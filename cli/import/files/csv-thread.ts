// The thread in which `delimited.ts` runs the parser. It answers each piece of text, and null for the end.
import { on } from 'node:events';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { parse } from 'csv-parse';

/** The records that one piece of text completed. */
export interface Parsed {
  records: string[][];
  /** If the parser gave up: how many records it had read in all. */
  brokenAfter?: number | undefined;
}

const port = parentPort as MessagePort;
// A piece's records are taken all at once, so the parser must never wait for room.
const parser = parse({ ...workerData, readableHighWaterMark: 2 ** 30 }).on('error', () => {});

for await (const [piece] of on(port, 'message')) {
  const error = await new Promise((done) => (piece === null ? parser.end(done) : parser.write(piece, done)));
  const parsed: Parsed = { records: [], brokenAfter: error ? parser.info.records : undefined };
  for (let cells = parser.read(); cells; cells = parser.read()) parsed.records.push(cells);
  // JSON is read several times faster than a cloned message.
  port.postMessage(JSON.stringify(parsed));
}
