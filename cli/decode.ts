import { getBOMEncoding, normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { InvalidArgumentError, Option } from 'commander';
import { OrdertallyError } from '../shared/runtime/errors.js';

function knownEncoding(label: string): string {
  const name = normalizeEncoding(label);
  if (name && name !== 'replacement') return name;
  throw new InvalidArgumentError('It must be an encoding such as gbk, windows-1252, shift_jis or utf-16le.');
}

export const encodingOption = (): Option =>
  new Option('--encoding <name>', 'of text with no byte-order mark, such as gbk, windows-1252 or utf-16le')
    .argParser(knownEncoding)
    .default('utf-8');

/** Turns one input's bytes into text. Bytes that are not valid in the encoding are refused. */
export async function* decode(
  name: string,
  bytes: AsyncIterable<Buffer> | Iterable<Buffer>,
  encoding: string,
): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  const next = (chunk: Buffer, stream: boolean): string => {
    decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? encoding, { fatal: true });
    try {
      return decoder.decode(chunk, { stream });
    } catch {
      throw new OrdertallyError(
        `${name} is not valid ${decoder.encoding} text. Name its encoding with --encoding, such as windows-1252 or gbk`,
      );
    }
  };
  for await (const chunk of bytes) yield next(chunk, true);
  yield next(Buffer.alloc(0), false);
}
