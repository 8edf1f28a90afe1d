/** Stands in for `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Key, Item>(items: Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key)?.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export const sumOf = (numbers: number[]): number => numbers.reduce((sum, number) => sum + number, 0);

/** Caches a slow reading of values that repeat from row to row. */
export function memoize<Key, Value>(read: (key: Key) => Value): (key: Key) => Value {
  const known = new Map<Key, Value>();
  return (key) => {
    const found = known.get(key);
    if (found !== undefined || known.has(key)) return found as Value;
    if (known.size >= 20_000) known.clear();
    const value = read(key);
    known.set(key, value);
    return value;
  };
}
