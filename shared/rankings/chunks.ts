/** Cuts a list into chunks, so that no Redis call is long. A chunk ends with the item that takes its weight to `limit`. */
export function* chunks<T>(
  items: Iterable<T>,
  limit: number,
  weightOf: (item: T) => number = () => 1,
): Generator<T[]> {
  let chunk: T[] = [];
  let weight = 0;
  for (const item of items) {
    chunk.push(item);
    weight += weightOf(item);
    if (weight < limit) continue;
    yield chunk;
    [chunk, weight] = [[], 0];
  }
  if (chunk.length > 0) yield chunk;
}
