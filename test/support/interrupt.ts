import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, Redis } from 'ioredis';
import { migrateSlot } from '../faults/reshard.js';
import { onServer, type SpawnedRedis, spawnCluster, spawnRedis } from './servers.js';
import { until } from './until.js';

/** Each leaves all the data in the hands of another Redis process. */
export const INTERRUPTIONS = ['restart', 'failover', 'slot-move'] as const;
export type Interruption = (typeof INTERRUPTIONS)[number];

interface Site {
  url: string;
  ports: number[];
  interrupt(key?: string): Promise<void>;
  stop(): Promise<unknown>;
}

const ask = ({ url }: SpawnedRedis, ...words: [string, ...(string | number)[]]) =>
  onServer(url, async (redis) => `${await redis.call(...words)}`);

const SITES: Record<Interruption, () => Promise<Site>> = {
  async restart() {
    const server = await spawnRedis(['--save', '3600 1']);
    const interrupt = () => server.kill('SIGTERM').then(server.restart);
    return { url: server.url, ports: [server.port], interrupt, stop: server.stop };
  },

  /** The promoted replica takes over the master's address, as with a hosted Redis. */
  async failover() {
    const settings = ['--repl-diskless-sync-delay', '0', '--hz', '100'];
    let master = await spawnRedis(settings);
    const { url, port } = master;
    async function interrupt() {
      const replica = await spawnRedis(settings);
      await ask(replica, 'replicaof', '127.0.0.1', port);
      await until(async () => (await ask(replica, 'info', 'replication')).includes('master_link_status:up'));
      await master.stop();
      master = replica;
      await ask(replica, 'replicaof', 'no', 'one');
      await ask(replica, 'config', 'set', 'port', port);
    }
    return { url, ports: [port], interrupt, stop: () => master.stop() };
  },

  async 'slot-move'() {
    const { url, nodes, stop } = await spawnCluster();
    const epochOf = async (node: SpawnedRedis) =>
      /current_epoch:(\d+)/.exec(await ask(node, 'cluster', 'info'))[1];
    async function interrupt(key: string) {
      await migrateSlot(nodes, key, 0);
      // A node that has not heard of this move would claim its next slot with too low an epoch.
      await until(async () => new Set(await Promise.all(nodes.map(epochOf))).size === 1);
    }
    return { url, ports: nodes.map(({ port }) => port), interrupt, stop };
  },
};

/** Handshakes, waits and the interruptions' own commands. */
const NO_STEP =
  /^(hello|auth|select|client|info|ping|quit|asking|cluster|migrate|config|wait|bzpopmin|p?(un)?subscribe)$/i;

/** By port: sees each command of this process before it is sent, and may give something to wait for first. */
const watchers = new Map<number, (connection: Redis, command: Command) => Promise<unknown> | undefined>();
const seen = new WeakSet<Command>();
const { sendCommand } = Redis.prototype;
Redis.prototype.sendCommand = function (command, ...rest) {
  const watcher = watchers.get(this.options.port);
  // A command comes by again after a redirection.
  const wait = watcher && !seen.has(command) ? watcher(this, command) : undefined;
  if (watcher) seen.add(command);
  if (!wait) return sendCommand.call(this, command, ...rest);
  wait.then(() => sendCommand.call(this, command, ...rest), command.reject).catch(() => {});
  return command.promise;
};

/** Closed or answering. A PING may never be answered on a connection that closes meanwhile. */
const isSettled = (redis: Redis) =>
  redis.status === 'end' ||
  Promise.race([redis.ping().catch(() => false), sleep(1000, false, { ref: false })]);

export interface Plan {
  /** Whether to interrupt once this many steps are taken. By default after 1, 2, 4, 8 and so on. */
  after?(steps: number): boolean;
  /** Runs after each interruption, before the work goes on. Its own calls are not steps. */
  meanwhile?(steps: number): Promise<unknown>;
}

/** A Redis of its own, which suffers one kind of interruption between the steps of some work. */
export async function interruptible(kind: Interruption) {
  const site = await SITES[kind]();
  const connections = new Set<Redis>();
  let onStep: ((command: Command) => Promise<unknown> | undefined) | undefined;
  for (const port of site.ports) {
    watchers.set(port, (connection, command) => {
      if (NO_STEP.test(command.name)) return undefined;
      connections.add(connection);
      return onStep?.(command);
    });
  }

  /** Interrupts at once, and resolves when the connections are back. A slot move needs a key of the slot. */
  async function interrupt(key?: string) {
    const open = [...connections].filter(({ status }) => status === 'ready');
    const answering = () => Promise.all(open.map((redis) => until(() => isSettled(redis))));
    // Redis answers in order, so no call is under way after this.
    await answering();
    await site.interrupt(key);
    await answering();
  }

  /**
   * Runs `work` and gives its result. A step is a call, or calls sent together, by any store or client of this
   * process. The next step is held back until the interruption is over, so the work meets no error, and the
   * slot that moves is the one it needs. Fails if the work ended before it could be interrupted.
   */
  async function during<T>(work: () => Promise<T>, plan: Plan = {}) {
    const { after = (steps) => Number.isInteger(Math.log2(steps)), meanwhile } = plan;
    let [steps, interruptions, together] = [0, 0, false];
    let [key, held]: [string?, Promise<unknown>?] = [];

    async function pause(taken: number) {
      await interrupt(key);
      interruptions++;
      onStep = undefined;
      await meanwhile?.(taken);
      [onStep, held] = [step, undefined];
    }
    function step(command: Command) {
      // An EVAL repeats a step whose script Redis did not have.
      if (!together && !held && command.name !== 'eval') {
        together = true;
        queueMicrotask(() => {
          together = false;
        });
        key = command.getKeys()[0]?.toString() ?? key;
        if (steps > 0 && after(steps)) held = pause(steps);
        steps++;
      }
      return held;
    }

    onStep = step;
    try {
      const result = await work();
      if (interruptions === 0) throw new Error(`The work ended after ${steps} steps, with no ${kind}`);
      return result;
    } finally {
      await held?.catch(() => {});
      onStep = undefined;
    }
  }

  function stop() {
    for (const port of site.ports) watchers.delete(port);
    return site.stop();
  }
  return { url: site.url, during, interrupt, stop };
}

export type Interruptible = Awaited<ReturnType<typeof interruptible>>;
