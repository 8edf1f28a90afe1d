import { setTimeout as sleep } from 'node:timers/promises';
import { onServer, type SpawnedRedis } from '../support/servers.js';

const cluster = (node: SpawnedRedis, ...args: (string | number)[]) =>
  onServer(node.url, (redis) => redis.call('cluster', ...args));

/** The slot of a key, and the nodes that serve it as `witness` sees them. */
export async function locate(nodes: SpawnedRedis[], key: string, witness = nodes[0]) {
  const slot = Number(await cluster(witness, 'keyslot', key));
  const ranges = (await cluster(witness, 'slots')) as [number, number, ...[string, number][]][];
  const [, , [, port]] = ranges.find(([from, to]) => from <= slot && slot <= to);
  return { slot, master: nodes.find((node) => node.port === port) };
}

/** Begins to move a key's slot to the next master. No key moves yet. */
export async function beginMove(masters: SpawnedRedis[], key: string) {
  const { slot, master: source } = await locate(masters, key);
  const target = masters[(masters.indexOf(source) + 1) % masters.length];
  const [sourceId, targetId] = [`${await cluster(source, 'myid')}`, `${await cluster(target, 'myid')}`];
  await cluster(target, 'setslot', slot, 'importing', sourceId);
  await cluster(source, 'setslot', slot, 'migrating', targetId);
  return { slot, source, target, targetId };
}

/** Moves a key's slot to the next master as `redis-cli --cluster` does, but slowly. Gives the keys moved. */
export async function migrateSlot(masters: SpawnedRedis[], key: string, pauseMs: number) {
  const { slot, source, target, targetId } = await beginMove(masters, key);
  let moved = 0;
  await onServer(source.url, async (redis) => {
    const step = Math.ceil(Number(await redis.call('cluster', 'countkeysinslot', slot)) / 10) + 1;
    for (;;) {
      await sleep(pauseMs);
      const keys = (await redis.call('cluster', 'getkeysinslot', slot, step)) as string[];
      if (keys.length === 0) return;
      await redis.call('migrate', '127.0.0.1', target.port, '', 0, 10_000, 'keys', ...keys);
      moved += keys.length;
    }
  });
  for (const node of new Set([target, source, ...masters]))
    await cluster(node, 'setslot', slot, 'node', targetId);
  return moved;
}
