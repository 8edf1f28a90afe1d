/** The export file: gzip of JSON lines. A head, then `{ part, entry }` lines, then the SHA-256 of all before it. */
import { createHash, randomUUID } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { type FileHandle, rename, rm, stat } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { z } from 'zod';
import { OrdertallyError } from '../../runtime/errors.js';

const FORMAT = 'ordertally-export';
/** Raise it for a change that an earlier release would misread. That release refuses a new part by itself. */
const VERSION = 2;

const MAX_LINE_BYTES = 64 * 2 ** 20;
const CHUNK_BYTES = 2 ** 16;
const GZIP_MAGIC = 0x1f8b;

const head = z.object({ format: z.literal(FORMAT), version: z.int(), id: z.string().min(1) });
const body = z.object({ part: z.string(), entry: z.unknown() });

export type Head = z.output<typeof head>;
export type Line = z.output<typeof body> & { head: Head; bytes: number };

/** The file is under its name only once it is whole and on disk. */
export async function writeExport(
  path: string,
  fill: (add: (part: string, entry: unknown) => Promise<void>) => Promise<void>,
): Promise<void> {
  const existing = await stat(path).catch(() => undefined);
  if (existing && !existing.isFile()) throw new OrdertallyError(`${path} is not a regular file`);
  const [id, hash, gzip] = [randomUUID(), createHash('sha256'), createGzip({ level: 3 })];
  const draft = `${path}.${id.slice(0, 8)}.partial`;
  const saved = pipeline(gzip, createWriteStream(draft, { mode: 0o600, flags: 'wx', flush: true }));
  // Until it is awaited, a failure shows in the next write.
  saved.catch(() => {});

  let text = '';
  async function put(line: object): Promise<void> {
    const added = `${JSON.stringify(line)}\n`;
    hash.update(added);
    text += added;
    if (text.length < CHUNK_BYTES) return;
    const chunk = text;
    text = '';
    await new Promise((resolve) => {
      gzip.once('close', resolve).write(chunk, () => resolve(gzip.off('close', resolve)));
    });
    if (gzip.destroyed) await saved;
  }

  try {
    await put({ format: FORMAT, version: VERSION, id, createdAt: new Date().toISOString() });
    await fill((part, entry) => put({ part, entry }));
    gzip.end(`${text}${JSON.stringify({ sha256: hash.digest('hex') })}\n`);
    await saved;
    await rename(draft, path);
  } catch (error) {
    gzip.destroy();
    await saved.catch(() => {});
    await rm(draft, { force: true });
    throw error;
  }
}

export const damaged = (why: string): Error => new OrdertallyError(`The file is cut or altered: ${why}`);
const foreign = (): Error => new OrdertallyError('The file is not an export of ordertally');

/** Reads by position, so that one open file can be read twice. */
async function* chunksOf(file: FileHandle, onBytes: (read: number) => void): AsyncGenerator<Buffer> {
  for (let position = 0; ; onBytes(position)) {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(CHUNK_BYTES), 0, CHUNK_BYTES, position);
    if (position === 0 && buffer.readUInt16BE() !== GZIP_MAGIC) throw foreign();
    if (bytesRead === 0) return;
    position += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

/** Node's `readline` would not do: it puts no limit on the length of a line. */
async function* linesOf(packed: AsyncIterable<Buffer>): AsyncGenerator<string> {
  const gunzip = createGunzip({ chunkSize: CHUNK_BYTES }).setEncoding('utf8');
  pipeline(packed, gunzip).catch(() => {});
  let begun = '';
  try {
    for await (const chunk of gunzip as AsyncIterable<string>) {
      const lines = chunk.split('\n');
      lines[0] = begun + lines[0];
      begun = lines.pop() as string;
      yield* lines;
      if (begun.length > MAX_LINE_BYTES) throw damaged('a line is longer than 64 MB');
    }
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw code?.startsWith('Z_') ? damaged(message) : error;
  }
  if (begun) yield begun;
}

function parse(line: string): Record<string, unknown> | undefined {
  try {
    return JSON.parse(line);
  } catch {}
}

function readHead(data: Record<string, unknown> | undefined): Head {
  if (data?.format === FORMAT && Number(data.version) > VERSION) {
    throw new OrdertallyError(
      `The file is in version ${Number(data.version)} of the export format, and this release reads up to version ${VERSION}. ` +
        'Restore it with a newer release.',
    );
  }
  const { data: found } = head.safeParse(data);
  if (!found) throw foreign();
  return found;
}

/** Only its end shows that the file is whole, so go through it once before acting on any line. */
export async function* readExport(file: FileHandle, onBytes: (read: number) => void): AsyncGenerator<Line> {
  const hash = createHash('sha256');
  let first: Head | undefined;
  let [number, ended] = [0, false];
  for await (const line of linesOf(chunksOf(file, onBytes))) {
    const data = parse(line);
    if (ended) throw damaged('it goes on after its checksum');
    number++;
    if (!first) {
      first = readHead(data);
    } else if (data?.sha256) {
      if (data.sha256 !== hash.copy().digest('hex')) throw damaged('its checksum does not match');
      ended = true;
    } else {
      const { data: found } = body.safeParse(data);
      if (!found) throw damaged(`line ${number} cannot be read`);
      yield { ...found, head: first, bytes: Buffer.byteLength(line) };
    }
    hash.update(`${line}\n`);
  }
  if (!ended) throw damaged('it ends before its checksum');
}
