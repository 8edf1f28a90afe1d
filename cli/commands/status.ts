import { Command } from 'commander';
import { diagnose, type Finding } from '../../shared/operations/doctor.js';
import { OVERDUE_SECONDS, readStatus, type Status } from '../../shared/operations/status.js';
import { acknowledgeLoss, describeLoss, LOSS_FIX } from '../../shared/runtime/redis/loss.js';
import { PROCESSES } from '../../workers/index.js';
import { connected, withStore } from '../connect.js';
import { counted, megabytes, printable, span, table } from '../terminal.js';

function queueTable({ queues }: Status): string {
  const rows = queues.map((queue) => [
    queue.name,
    queue.workers,
    queue.eventsPerSecond,
    queue.waiting,
    queue.waiting > 0 ? span(queue.lagSeconds * 1000) : '-',
    queue.active,
    queue.delayed,
    queue.failed,
    queue.paused ? 'paused' : '',
  ]);
  const header = ['Queue', 'Workers', 'Events/s', 'Waiting', 'Lag', 'Active', 'Delayed', 'Failed', ''];
  return table(header, rows, ['Lag']);
}

function processTable({ processes }: Status, now: number): string {
  if (processes.length === 0) return 'No process is running.';
  const rows = processes.map((each) => [
    each.name,
    each.host,
    `${each.pid}`,
    span(now - each.startedAt),
    megabytes(each.memoryBytes),
    each.eventsPerSecond,
    each.trouble ?? '',
  ]);
  return table(['Process', 'Host', 'Pid', 'Up', 'Memory', 'Events/s', ''], rows, ['Pid', 'Up', 'Memory']);
}

function marketNotes({ market }: Status): string[] {
  if (!market) return [];
  const { lagMs, sellers = 0, products = 0, damaged, fault } = market;
  const size = damaged ? `${counted(sellers, 'seller')}, ${counted(products, 'product')}` : 'not loaded yet';
  return [
    `Market: ${size}, ${lagMs === 0 ? 'up to date' : `${span(lagMs)} behind`}`,
    ...(fault ? [`  rollup cannot work: ${fault}`] : []),
    ...(damaged?.examples ?? []).map(
      ({ sellerId, reason }) => `  It leaves out seller ${sellerId}: ${reason}`,
    ),
  ];
}

const FINE = ['ok', 'loading', 'waiting'];

/** What an operator should look into. */
function notes(status: Status): string[] {
  const { dataLostAt, queues, processes, conflicts, unmatched, differing, unfinished, overdueRows } = status;
  const absent = Object.keys(PROCESSES).filter(
    (name) => !status.unused.includes(name) && !processes.some((each) => each.name === name),
  );
  const troubled = status.shops.filter(({ state }) => !FINE.includes(state));
  const failed = queues.reduce((sum, queue) => sum + queue.failed, 0);
  return [
    dataLostAt !== null && `${describeLoss(dataLostAt)}. ${LOSS_FIX}`,
    processes.length > 0 && absent.length > 0 && `Not running: ${absent.join(', ')}`,
    failed > 0 && `${counted(failed, 'failed job')}: see \`ordertally dead list\``,
    ...queues.map(
      ({ name, warnings }) =>
        warnings > 0 && `${counted(warnings, 'warning')} so far in ${name}: see its workers' logs`,
    ),
    troubled.length > 0 && `${counted(troubled.length, 'shop')} in need of a look: see \`ordertally shops\``,
    status.source &&
      !FINE.includes(status.source.state) &&
      `ORDER_SOURCE is ${status.source.state}: see \`ordertally source\``,
    overdueRows === null && 'No row can be refreshed: the key schedule: is not a sorted set',
    !!overdueRows && `${counted(overdueRows, 'row')} more than ${OVERDUE_SECONDS} s overdue`,
    conflicts.count > 0 &&
      `${counted(conflicts.count, 'conflict')}, where one revision came with different lines:`,
    ...conflicts.examples.map(
      ({ sellerId, orderId, creditId, revision }) =>
        `  seller ${sellerId}, ${orderId ? `order ${orderId}` : `credit ${creditId}`}, revision ${revision}`,
    ),
    unmatched.count > 0 &&
      `${counted(unmatched.count, 'order')} refunded or cancelled over a day ago, with no purchase:`,
    ...unmatched.examples.map(({ sellerId, orderId }) => `  seller ${sellerId}, order ${orderId}`),
    differing.count > 0 &&
      `${counted(differing.count, 'seller')} with figures that differ from a recount; see \`ordertally verify\`:`,
    ...differing.examples.map((sellerId) => `  seller ${sellerId}`),
    unfinished.count > 0 &&
      `${counted(unfinished.count, 'seller')} in the middle of a \`restore\` or a \`rezone\`. If it has stopped, run it again; a seller's events wait until it is restored or purged:`,
    ...unfinished.examples.map((sellerId) => `  seller ${sellerId}`),
    ...marketNotes(status),
  ].filter((note) => typeof note === 'string');
}

const statusCommand = new Command('status')
  .description('show queues, lag, rates, live processes and what needs a look')
  .option('--json', 'print JSON')
  .action(({ json }: { json?: true }) =>
    withStore(async (store) => {
      const now = Date.now();
      const status = await readStatus(store, now);
      if (json) return console.log(JSON.stringify(status));
      const advice = notes(status).map(printable).join('\n');
      const sections = [queueTable(status), processTable(status, now), advice];
      console.log(sections.join('\n\n').trimEnd());
    }),
  );

function describeFinding({ level, check, node, found, mend }: Finding): string {
  const head = `${level.padEnd(9)}${check.padEnd(13)}`;
  const line = head + printable(node ? `${node}: ${found}` : found);
  return mend ? `${line}\n${' '.repeat(head.length)}${mend}` : line;
}

const doctorCommand = new Command('doctor')
  .description('check Redis and the row source, and say how to fix them; exits with 1 on a problem')
  .option('--json', 'print JSON')
  .option('--acknowledge', 'first clear the report that Redis lost data')
  .action(({ json, acknowledge }: { json?: true; acknowledge?: true }) =>
    connected(async ({ store, config }) => {
      if (acknowledge) await store.write(() => acknowledgeLoss(store));
      const findings = await diagnose(store, config);
      console.log(json ? JSON.stringify(findings) : findings.map(describeFinding).join('\n'));
      if (findings.some(({ level }) => level === 'problem')) process.exitCode = 1;
    }),
  );

export const commands = [statusCommand, doctorCommand];
