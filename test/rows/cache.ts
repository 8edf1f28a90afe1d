import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';
import { rowJobs, rowTasks } from '../../shared/rows/jobs.js';
import { lead } from '../../shared/runtime/scheduler/leader.js';
import { testFleet } from '../support/fleet.js';

export const schedule = (rowId, delay, occurredAt?: number) => ({
  type: 'row.schedule',
  rowId,
  delay,
  occurredAt: occurredAt && new Date(occurredAt).toISOString(),
});

/** A fleet with a scheduler and a cache-row worker running in this process. */
export async function rowCache(target, settings) {
  const fleet = await testFleet(target, settings);
  const worker = fleet.work(await rowJobs(fleet.context.config));
  const scheduler = lead(rowTasks(fleet.context), fleet.context);
  onTestFinished(() => scheduler.stop());
  return {
    ...fleet,
    /** A key by its documented name. */
    key: (name) => `${fleet.prefix}${target === 'cluster' ? '{rows}' : ''}${name}`,
    json: (rowId) => fleet.client.rows.json(rowId),
    async loads(outcome) {
      const { values } = await worker.metrics.getSingleMetric('ordertally_row_loads_total').get();
      return values.find(({ labels }) => labels.outcome === outcome).value;
    },
    warnings: () => fleet.logs.filter(({ level }) => level >= 40),
  };
}

/** An HTTP source for the running test. `answer` gets the decoded id, the response and the request. */
export async function httpSource(answer) {
  const paths = [];
  const server = createServer((request, response) => {
    paths.push(request.url);
    answer(decodeURIComponent(request.url.slice('/rows/'.length)), response, request);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}/rows/{id}`, paths, close };
}
