import { InvalidInputError } from '../runtime/errors.js';
import { byBytes } from '../runtime/events/fields.js';
import { encodeId } from '../runtime/redis/keyspace.js';
import { inSteps, script } from '../runtime/redis/lua.js';
import type { Store } from '../runtime/redis/store.js';
import { PAGE_SIZE, type Timeline } from './queries.js';
import { readArticles } from './read.js';
import { counterKey } from './write.js';

const POSTERS_PER_STEP = 500;
const MOST_ENTRIES_OF_ONE = 1024;
/** A page costs as much as all the pages before it. */
const DEEPEST_PAGE = 4000;

/** How far one poster's list has been read. `lua/bylines.lua` says what an entry is. */
interface Place {
  poster: string;
  before?: string;
}

interface List {
  size: number;
  entries?: string[];
}

const readStep = script<string>(import.meta.url, 'read-bylines');

const newestFirst = (a: string, b: string): number => byBytes(b, a);
const idOf = (entry: string): string => decodeURIComponent(entry.slice(entry.indexOf(':') + 1));

/**
 * A page of these posters' articles, merged when it is read, so that a post costs the same however many follow its
 * poster. Each round reads on, further than the last, in the lists that may still reach the page.
 */
export async function readTimeline(store: Store, posters: string[], page: number): Promise<Timeline> {
  const readOn = (places: Place[], count: number): Promise<List[]> =>
    inSteps(places, POSTERS_PER_STEP, async (some) =>
      JSON.parse(await readStep(store, [counterKey(store.keyspace)], [count, JSON.stringify(some)])),
    );

  const [skipped, wanted] = [(page - 1) * PAGE_SIZE, page * PAGE_SIZE];
  let places: Place[] = posters.map((poster) => ({ poster: encodeId(poster) }));
  let count = 1;
  let lists = await readOn(places, count);
  const total = lists.reduce((sum, { size }) => sum + size, 0);
  if (skipped < total && page > DEEPEST_PAGE) {
    throw new InvalidInputError([
      { field: 'page', message: `must be at most ${DEEPEST_PAGE} in a timeline` },
    ]);
  }

  let newest: string[] = [];
  while (skipped < total && places.length > 0) {
    newest = newest
      .concat(lists.flatMap(({ entries = [] }) => entries))
      .sort(newestFirst)
      .slice(0, wanted);
    const oldest = newest[wanted - 1] ?? '';
    places = places.flatMap(({ poster }, n) => {
      const before = lists[n]?.entries?.[count - 1];
      return before && byBytes(before, oldest) > 0 ? [{ poster, before }] : [];
    });
    count = Math.min(4 * count, MOST_ENTRIES_OF_ONE);
    lists = await readOn(places, count);
  }

  const items = await readArticles(store, [...new Set(newest.slice(skipped).map(idOf))]);
  return { order: 'time', group: null, page, total, items };
}
