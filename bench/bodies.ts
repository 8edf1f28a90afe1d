import { once } from 'node:events';
import { request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { MAIN } from '../test/support/processes.js';
import { atMost, timed } from './figure.js';
import { TELL_PEAK_MEMORY, withRig } from './rig.js';
import { monthOfOrders } from './workload.js';

/** Each on a connection of its own, as a health check comes. */
async function statusOf(port, path, body?) {
  const options = {
    port,
    path,
    method: body ? 'POST' : 'GET',
    headers: { 'content-type': 'application/json' },
  };
  const [response] = await once(
    request({ ...options, host: '127.0.0.1', agent: false }).end(body),
    'response',
  );
  await once(response.resume(), 'end');
  return response.statusCode;
}

/** What many uploads at once cost `web` in memory, and its other callers in time. */
export async function bodySection({ scale, progress }) {
  const figures = [];
  for (const [uploads, events] of [
    [100 * scale, 30_000 * scale],
    [500 * scale, 1000 * scale],
  ]) {
    const name = `${uploads} uploads of ${events} orders at once`;
    progress(name);
    const body = Buffer.from(JSON.stringify(monthOfOrders(events, 1, Date.now() - 30 * 86_400_000)));
    await withRig(async (rig) => {
      const web = await rig.start(['--import', TELL_PEAK_MEMORY, MAIN, 'work', 'web'], { PORT: '0' });
      const port = Number((await web.printed(/"address":"[^"]+:(\d+)"/))[1]);
      const answers = Promise.all(Array.from({ length: uploads }, () => statusOf(port, '/v1/events', body)));
      let slowest = 0;
      do slowest = Math.max(slowest, await timed(() => statusOf(port, '/healthz')));
      while (!(await Promise.race([answers, sleep(20)])));
      const statuses = await answers;
      if (!statuses.includes(202) || statuses.some((status) => status !== 202 && status !== 429))
        throw new Error(`The uploads got ${[...new Set(statuses)]}`);
      const peakKb = Number(/peak (\d+)/.exec((await web.stop()).stdout)[1]);
      figures.push(
        atMost(`${name}: slowest health check`, slowest, 'ms'),
        atMost(`${name}: peak memory`, peakKb * 1024e-6, 'MB'),
      );
    });
  }
  return figures;
}
