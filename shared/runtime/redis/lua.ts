import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { messageOf } from '../errors.js';
import type { Connection } from './connection.js';
import { type Argument, allowingOom } from './maxmemory.js';

/** What a script needs of a store. */
interface Caller {
  readonly redis: Connection;
  readonly ignoresMaxmemory?: boolean;
}

export type Script<Result> = (store: Caller, keys: string[], args: Argument[]) => Promise<Result>;

function read(url: URL, pasted: Set<string>): string {
  if (pasted.has(url.href)) return '';
  pasted.add(url.href);
  return readFileSync(url, 'utf8').replace(/^--@include (\S+)/gm, (_line, name: string) =>
    read(new URL(`${name}.lua`, url), pasted),
  );
}

function withDigest(source: string): { source: string; sha: string } {
  return { source, sha: createHash('sha1').update(source).digest('hex') };
}

/**
 * Loads `lua/<name>.lua` from beside the calling module. A line `--@include ../other` pastes in that file, found
 * from the including one, unless it has been pasted already.
 * A first line `#!lua flags=allow-oom` lets the script run past `maxmemory` in every process. Redis limits a script
 * with flags to one slot and, unless they include `no-writes`, refuses it whenever it would refuse a write.
 *
 * The script gets one more key than it is given: a name in the first key's slot that never exists. While
 * that slot migrates, Redis Cluster then answers TRYAGAIN instead of running the script on half its keys,
 * so a script may build the names of further keys in the slot. On Cluster, a first key with no hash tag gets no
 * extra key, which would be in another slot.
 */
export function script<Result>(moduleUrl: string, name: string): Script<Result> {
  const text = read(new URL(`lua/${name}.lua`, moduleUrl), new Set());
  const [plain, pastLimit] = [withDigest(text), withDigest(allowingOom(text))];

  return async ({ redis, ignoresMaxmemory }, keys, args) => {
    const { source, sha } = ignoresMaxmemory ? pastLimit : plain;
    const [first] = keys;
    const alone = first === undefined || (redis.isCluster && !first.includes('{'));
    const fenced = alone ? keys : [...keys, `${first}%fence`];
    const all = (fenced as Argument[]).concat(args) as string[];
    try {
      return (await redis.call('evalsha', [sha, fenced.length, ...all])) as Result;
    } catch (error) {
      if (!messageOf(error).startsWith('NOSCRIPT')) throw error;
      return (await redis.call('eval', [source, fenced.length, ...all])) as Result;
    }
  };
}

/** For a script that answers for as many items as it can in a few milliseconds: calls it again for the rest. */
export async function inSteps<Item, Answer>(
  items: Item[],
  mostPerCall: number,
  step: (some: Item[]) => Promise<Answer[]>,
): Promise<Answer[]> {
  const answers: Answer[] = [];
  let size = mostPerCall;
  while (answers.length < items.length) {
    const answered = await step(items.slice(answers.length, answers.length + size));
    answers.push(...answered);
    size = Math.min(mostPerCall, Math.ceil(1.25 * answered.length));
  }
  return answers;
}
