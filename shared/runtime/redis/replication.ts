import { Cluster, type Redis } from 'ioredis';
import { Batcher } from '../batcher.js';
import { UnavailableError } from '../errors.js';
import { type Connection, masters } from './connection.js';

const WAIT_MS = 1000;

/** Holds back the result of a write until enough replicas have it. */
export class Replication {
  /** WAIT blocks its connection, so concurrent writes share one rather than queue up a second each. */
  readonly #waits = new Batcher<Redis, boolean>(Number.POSITIVE_INFINITY, (nodes) => this.#wait(nodes));
  #socketsLost = 0;

  constructor(
    private readonly redis: Connection,
    private readonly replicas: number,
  ) {
    redis.on(redis instanceof Cluster ? '-node' : 'close', () => this.#socketsLost++);
  }

  async confirm<T>(write: () => Promise<T>): Promise<T> {
    // A Cluster drops a master that dies from its list, and that one may be the one with the write.
    const before = masters(this.redis);
    const socketsLost = this.#socketsLost;
    const result = await write();
    const confirmed = await this.#waits.add([...new Set([...before, ...masters(this.redis)])]);
    // WAIT vouches only for writes on its own socket: after a failover it would vouch for nothing.
    if (confirmed.includes(false) || this.#socketsLost !== socketsLost) {
      throw new UnavailableError(`fewer than ${this.replicas} replicas confirmed the write`);
    }
    return result;
  }

  #wait(nodes: Redis[]): Promise<boolean[]> {
    const answers = new Map<Redis, Promise<boolean>>();
    for (const node of new Set(nodes)) {
      // A master that has become a replica answers with an error.
      const copies = node.wait(this.replicas, WAIT_MS).catch(() => 0);
      answers.set(
        node,
        copies.then((count) => count >= this.replicas),
      );
    }
    return Promise.all(nodes.map((node) => answers.get(node) ?? false));
  }
}
