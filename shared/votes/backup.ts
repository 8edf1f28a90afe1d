import { z } from 'zod';
import { type BackupPart, clash, type Restoring, texts } from '../runtime/backup/part.js';
import { chunks } from '../runtime/batcher.js';
import { OrdertallyError } from '../runtime/errors.js';
import { announce } from '../runtime/redis/changes.js';
import { encodeId } from '../runtime/redis/keyspace.js';
import { pairsOf, readPairs, scanPairs } from '../runtime/redis/scan.js';
import type { Store } from '../runtime/redis/store.js';
import { idOfMember, readScript } from './read.js';
import { recount, writeEncoded, writeScript } from './write.js';

const fields = z.record(z.string(), z.string());

/** An article's last entry has its hashes, as `lua/keys.lua` lists them. Any before it have only voter records. */
const entry = z.object({
  id: z.string(),
  /** In the one entry with no id. */
  counter: z.int().optional(),
  /** An entry with this has nothing else. */
  removed: z.literal(true).optional(),
  /** User, voter record, user, voter record, ... */
  ballots: texts.optional(),
  expiresAt: z.number().optional(),
  /** How many voter records all its entries have. */
  voters: z.int().optional(),
  article: fields.optional(),
  posted: fields.optional(),
  grouped: texts.optional(),
});

type Entry = z.output<typeof entry>;
/** An article as it was at one moment. A large one comes without its voter records. */
type Snapshot = Entry & Required<Pick<Entry, 'article' | 'posted'>> & { isLarge?: true };

const VOTERS_PER_ENTRY = 300;

const keyOf = ({ keyspace }: Store, kind: string, id = ''): string =>
  `${keyspace.group('votes')}${kind}:${encodeId(id)}`;

/** Votes go on while a large article is read, so its counts are worked out from the voter records that the scan gave. */
async function* entriesOf(store: Store, first: Snapshot): AsyncGenerator<Entry> {
  const id = decodeURIComponent(first.id);
  if (!first.isLarge) return yield { ...first, id };
  const records = [...(await readPairs(store, 'HSCAN', keyOf(store, 'ballots', id)))];

  for await (const latest of readScript.export<Snapshot>(store, [first.id])) {
    const { isLarge, posted, grouped, expiresAt } = latest;
    // The records are out of date if an earlier post came, a recount ended or they expired while they were read.
    const replaced = posted.at !== first.posted.at || posted.digest !== first.posted.digest;
    if (!isLarge || replaced || (first.posted.cursor && !posted.cursor))
      return yield* entriesOf(store, latest);

    for (const some of chunks(records, VOTERS_PER_ENTRY)) yield { id, expiresAt, ballots: some.flat() };
    const count = (direction: string): string =>
      `${records.filter(([, record]) => record.startsWith(direction)).length}`;
    const article = { ...latest.article, votes: count('up'), downvotes: count('down') };
    yield { id, expiresAt, voters: records.length, article, posted, grouped };
  }
}

/** The voter records of the article that a restore is merging. They wait for its post, which comes last. */
const waiting = new WeakMap<Restoring, { articleId: string; records: string[] }>();

/** Merges an article that Redis has too, by applying the events behind it. */
async function mergeEntry(store: Store, entry: Entry, restoring: Restoring): Promise<void> {
  const { id: articleId, article, posted, grouped = [], ballots = [] } = entry;
  if (!restoring.merge) throw clash('articles', [articleId]);
  const before = waiting.get(restoring);
  const records = before?.articleId === articleId ? before.records : [];
  records.push(...ballots);
  waiting.set(restoring, { articleId, records });
  if (!article || !posted) return;

  const [id, name] = [encodeId(articleId), `Article ${JSON.stringify(articleId)}`];
  const [at, digest, final] = [Number(posted.at), Number(posted.digest), posted.final === '1'];
  const { poster: user, title, link } = article;
  const post = { id, at, digest, final, user, title, link, groups: posted.postGroups ?? '' };
  const [status] = await writeEncoded(store, 'article.post', [post]);
  // A lost counter gives out its ids again, so the file's votes may be for another article.
  const isNumbered = (await store.redis.hget(keyOf(store, 'posted', articleId), 'final')) !== '0';
  if (status === 'taken' && (final || isNumbered))
    return restoring.warn(`${name} was left out: Redis has another article with that id`);
  if (status === 'replaced' || status === 'recount') await recount(store, articleId);

  const changes = pairsOf(grouped).map(([group, stamp]) => ({ id, stamps: { [group]: Number(stamp) } }));
  await writeEncoded(store, 'article.group', changes);
  const votes = pairsOf(records).flatMap(([user, record]) =>
    (record.match(/-?\d+/g) ?? []).map((stamp) => ({ id, user, stamp: Number(stamp) })),
  );
  const expired = (await writeEncoded(store, 'vote', votes)).includes('expired') || records.length === 0;
  const [up, down] = await store.redis.hmget(keyOf(store, 'article', articleId), 'votes', 'downvotes');
  if (expired && (up !== article.votes || down !== article.downvotes))
    restoring.warn(
      `${name} keeps the votes that Redis has: its voter records have expired, so they cannot be merged`,
    );
}

export const articlesPart: BackupPart<Entry> = {
  name: 'articles',
  entry,
  keys: {
    exported: /^(article|posted|grouped|ballots|removed):/,
    derived: /^(score|time|voted|group|ranked|recounted|bylines|restoring):/,
  },
  isIn: ({ sellerId }) => !sellerId,
  count: (store) => store.redis.zcard(keyOf(store, 'time')),

  async read(store, emit) {
    // A scan may give an article twice, and two readings of a large one would not add up.
    const seen = new Set<string>();
    for await (const pairs of scanPairs(store, 'ZSCAN', keyOf(store, 'time'))) {
      const ids = pairs.map(([member]) => idOfMember(member)).filter((id) => !seen.has(id) && seen.add(id));
      for await (const snapshot of readScript.export<Snapshot>(store, ids.map(encodeId)))
        for await (const entry of entriesOf(store, snapshot)) await emit(entry);
    }
    // After the articles, so that one which is removed meanwhile does not live on.
    for await (const pairs of scanPairs(store, 'ZSCAN', keyOf(store, 'removed')))
      for (const [id] of pairs) await emit({ id: decodeURIComponent(id), removed: true });
    const counter = await store.redis.get(keyOf(store, 'article'));
    if (counter) await emit({ id: '', counter: Number(counter) });
  },

  async clashes(store, ids, { exportId }) {
    const [present, origins] = await Promise.all([
      Promise.all(ids.map((id) => store.redis.exists(keyOf(store, 'article', id)))),
      Promise.all(ids.map((id) => store.redis.hget(keyOf(store, 'posted', id), 'restoredFrom'))),
    ]);
    return ids.filter((_, index) => present[index] && origins[index] !== exportId);
  },

  async write(store, all, restoring) {
    const encode = (entry: Entry): Entry => ({ ...entry, id: encodeId(entry.id) });
    await writeEncoded(store, 'article.remove', all.filter(({ removed }) => removed).map(encode));
    const entries = all.filter(({ removed }) => !removed);
    const params = { exportId: restoring.exportId };
    const statuses = await writeScript.each(store, 'restore', entries.map(encode), entries.length, params);
    for (const [index, entry] of entries.entries()) {
      if (statuses[index] === 'taken') await mergeEntry(store, entry, restoring);
      if (statuses[index] === 'recount') await recount(store, entry.id);
      if (statuses[index] === 'lost') {
        const article = JSON.stringify(entry.id);
        throw new OrdertallyError(`Redis lost votes of article ${article}. Restore the file again.`);
      }
    }
    const changed = all.filter(({ article, removed }) => article || removed).map(({ id }) => id);
    await announce(store, 'article', changed);
  },
};
