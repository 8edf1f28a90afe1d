import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { MAIN, spawnCli } from '../test/support/processes.js';
import { spawnRedis } from '../test/support/servers.js';
import { atMost, percentile } from './figure.js';
import { withRig } from './rig.js';
import { orderEvents } from './workload.js';

/** From Linux's /proc, in which a tick is 10 ms. */
function usage(pids: number[]) {
  const sum = (read) => pids.reduce((total, pid) => total + read(pid), 0);
  const ticks = (pid) => readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13);
  return {
    cpuMs: sum((pid) => 10 * ticks(pid).reduce((total, part) => total + Number(part), 0)),
    megabytes: sum(
      (pid) => Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) * 1024e-6,
    ),
  };
}

/** A fleet that has applied a few orders and answered a read, and has then been left alone. */
async function idle(flags: string[], seconds: number) {
  const server = await spawnRedis();
  return withRig(async ({ client }) => {
    const fleet = spawnCli(['up', ...flags], { REDIS_URL: server.url, PORT: '0' });
    try {
      await fleet.printed(/The fleet is up/);
      const [, origin] = await fleet.printed(/"address":"([^"]+)"/);
      await (await client.send(orderEvents(1000, 1))).wait();
      await (await fetch(`${origin}/v1/sellers/1/top?period=7d`)).text();
      const started = [...fleet.output.stdout.matchAll(/"pid":(\d+)/g)].map(([, pid]) => Number(pid));
      const pids = [...new Set([fleet.child.pid, ...started])];
      // V8 tidies its heap for a while after a start.
      await sleep(seconds * 1000);
      const before = usage(pids);
      await sleep(seconds * 1000);
      const { cpuMs, megabytes } = usage(pids);
      return { percent: (cpuMs - before.cpuMs) / seconds / 10, megabytes };
    } finally {
      await fleet.stop();
    }
  }, server);
}

export async function idleSection({ scale, progress }) {
  progress('separate processes');
  const apart = await idle([], 20 * scale);
  progress('one process');
  const single = await idle(['--single'], 20 * scale);
  return [
    atMost('idle fleet: CPU', apart.percent, '% of a core', 3, 1),
    atMost('idle fleet: memory', apart.megabytes, 'MB'),
    atMost('idle up --single: CPU', single.percent, '% of a core'),
    atMost('idle up --single: memory', single.megabytes, 'MB', 200),
  ];
}

/** Each command is timed in turns with a Node that runs an empty program. */
export async function startSection({ scale }) {
  const server = await spawnRedis();
  return withRig(async (rig) => {
    await rig.startOurs();
    await rig.drain(
      rig.batched,
      orderEvents(20_000, 1).map((event) => ({ ...event, sellerId: 's' })),
    );
    const commands = { bare: ['--eval', ''], '--help': [MAIN, '--help'], top: [MAIN, 'top', 's'] };
    const times = { bare: [], '--help': [], top: [] };
    for (let round = 0; round < 20 * scale; round++) {
      for (const [name, args] of Object.entries(commands)) {
        const started = performance.now();
        const { status } = spawnSync(process.execPath, args, {
          env: { ...process.env, REDIS_URL: server.url },
        });
        if (status !== 0) throw new Error(`${name} failed`);
        times[name].push(performance.now() - started);
      }
    }
    const median = (name) => percentile(times[name], 0.5);
    return [
      atMost('bare Node', median('bare'), 'ms'),
      atMost('--help, against bare Node', median('--help') / median('bare'), '×', 2),
      atMost('top, against bare Node', median('top') / median('bare'), '×', 3),
    ];
  }, server);
}
