import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { messageOf } from './errors.js';
import { OVERDRAW } from './overdraft.js';
import type { Store } from './store.js';

type Argument = string | number | Buffer;

export type Script<Result> = (store: Store, keys: string[], args: Argument[]) => Promise<Result>;

function read(url: URL): string {
  return readFileSync(url, 'utf8').replace(/^--@include (\S+)/gm, (_line, name: string) =>
    read(new URL(`${name}.lua`, url)),
  );
}

function withDigest(source: string): { source: string; sha: string } {
  return { source, sha: createHash('sha1').update(source).digest('hex') };
}

/**
 * Loads `lua/<name>.lua` from beside the calling module. A line `--@include other` pastes in `other.lua`.
 *
 * The script gets one more key than it is given: a name in the first key's slot that never exists. While
 * that slot migrates, Redis Cluster then answers TRYAGAIN instead of running the script on half its keys,
 * so a script may build the names of further keys in the slot.
 */
export function script<Result>(moduleUrl: string, name: string): Script<Result> {
  const text = read(new URL(`lua/${name}.lua`, moduleUrl));
  const [plain, overdrawing] = [withDigest(text), withDigest(OVERDRAW + text)];

  return async ({ redis, overdraws }, keys, args) => {
    const { source, sha } = overdraws ? overdrawing : plain;
    const fenced = keys.length > 0 ? [...keys, `${keys[0]}%fence`] : keys;
    const all = (fenced as Argument[]).concat(args) as string[];
    try {
      return (await redis.call('evalsha', [sha, fenced.length, ...all])) as Result;
    } catch (error) {
      if (!messageOf(error).startsWith('NOSCRIPT')) throw error;
      return (await redis.call('eval', [source, fenced.length, ...all])) as Result;
    }
  };
}
