import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { messageOf, OrdertallyError } from '../../../shared/runtime/errors.js';
import type { Cell } from '../values/cells.js';

const MAX_LINES = 2_000_000;
const MAX_MEGABYTES = 500;
export const MAX_ROW_BYTES = 1e6;
/** The workbook reader needs about ten times this in memory. */
export const MAX_WORKBOOK_MEGABYTES = 50;
export const LIMITS = `${MAX_LINES.toLocaleString('en')} lines and ${MAX_MEGABYTES} MB a call, and ${MAX_WORKBOOK_MEGABYTES} MB a workbook, all unpacked`;

const tooLarge = (name: string): OrdertallyError =>
  new OrdertallyError(`${name} takes the import past its limits: ${LIMITS}. Split it between orders`);

/** One input, with any gzip undone. */
export interface Source {
  name: string;
  isWorkbook: boolean;
  size: number;
  /** Can be read once. */
  bytes(): AsyncIterable<Buffer>;
}

/** A CSV file or one sheet of a workbook, from its header on. */
export interface Sheet {
  name: string;
  header: string[];
  /** Takes a callback, since awaiting each row would cost as much as reading it. */
  readRows(take: (line: number, cells: Cell[]) => void): Promise<void> | void;
  /** Its day numbers count from 1904, as in workbooks from old Macs. */
  from1904?: boolean;
}

/** How many more bytes and lines one call may read. */
export class Allowance {
  #bytes = MAX_MEGABYTES * 1e6;
  #lines = MAX_LINES;

  take(name: string, bytes: number, lines: number): void {
    this.#bytes -= bytes;
    this.#lines -= lines;
    if (this.#bytes < 0 || this.#lines < 0) throw tooLarge(name);
  }
}

const startsWith = (chunk: Buffer, hex: string): boolean => chunk.toString('hex', 0, hex.length / 2) === hex;

function count(chunk: Buffer, byte: number): number {
  let found = 0;
  for (let at = chunk.indexOf(byte); at !== -1; at = chunk.indexOf(byte, at + 1)) found++;
  return found;
}

async function* unpack(name: string, input: Readable): AsyncGenerator<Buffer> {
  const chunks: AsyncIterableIterator<Buffer> = input[Symbol.asyncIterator]();
  // A pipe may deliver a file's first bytes one at a time.
  let head = Buffer.alloc(0);
  while (head.length < 4) {
    const next = await chunks.next();
    if (next.done) break;
    head = Buffer.concat([head, next.value]);
  }
  const whole = (async function* () {
    yield head;
    yield* chunks;
  })();
  if (!startsWith(head, '1f8b')) return yield* whole;
  try {
    yield* pipeline(Readable.from(whole), createGunzip({ chunkSize: 65_536 }), () => {});
  } catch (error) {
    throw new OrdertallyError(`${name} is a damaged gzip file: ${messageOf(error)}`);
  }
}

/** Runs through an input without parsing it, so that one past the limits is refused in moments. */
export async function openSource(file: string, allowance: Allowance): Promise<Source> {
  const name = file === '-' ? 'standard input' : file;
  const info = file === '-' ? undefined : await stat(file);
  if (info?.isDirectory()) throw new OrdertallyError(`${name} is a folder; name the files in it`);
  if (info && info.size > MAX_MEGABYTES * 1e6) throw tooLarge(name);
  const open = (): AsyncGenerator<Buffer> => unpack(name, info ? createReadStream(file) : process.stdin);

  // A pipe cannot be read again, so it is held until it has been parsed.
  const held: Buffer[] | undefined = info?.isFile() ? undefined : [];
  let size = 0;
  let isWorkbook = false;
  let sinceLineEnd = 0;
  for await (const chunk of open()) {
    if (size === 0 && startsWith(chunk, 'd0cf11e0')) {
      throw new OrdertallyError(`${name} is an .xls or password-protected workbook; save it as .xlsx or CSV`);
    }
    isWorkbook ||= size === 0 && startsWith(chunk, '504b0304');
    const lines = isWorkbook ? 0 : count(chunk, 0x0a) || count(chunk, 0x0d);
    allowance.take(name, chunk.length, lines);
    sinceLineEnd = isWorkbook || lines > 0 ? 0 : sinceLineEnd + chunk.length;
    if (sinceLineEnd > MAX_ROW_BYTES) throw new OrdertallyError(`${name} has a row longer than 1 MB`);
    size += chunk.length;
    held?.push(chunk);
  }
  if (size === 0) throw new OrdertallyError(`${name} is empty`);
  async function* release(): AsyncGenerator<Buffer> {
    for (let chunk = held?.shift(); chunk; chunk = held?.shift()) yield chunk;
  }
  return { name, isWorkbook, size, bytes: held ? release : open };
}
