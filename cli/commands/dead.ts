import { Command, InvalidArgumentError, Option } from 'commander';
import {
  discardFailed,
  type FailedJob,
  type FailureGroup,
  findFailed,
  groupFailed,
  inspectFailed,
  type JobDetails,
  retryFailed,
  type Selector,
} from '../../shared/operations/failed-jobs.js';
import { QUEUE_NAMES } from '../../shared/queues.js';
import { OrdertallyError } from '../../shared/runtime/errors.js';
import { withStore } from '../connect.js';
import { counted, printable, span, table, wholeNumber } from '../terminal.js';

type Options = Omit<Selector, 'ids'> & { id?: string[]; jobs?: true; json?: true; all?: true };

const JOBS_LISTED = 100;

const selectorOf = ({ queue, reason, id, limit }: Options): Selector => ({ queue, reason, ids: id, limit });
const ago = (time: number): string => `${span(Date.now() - time)} ago`;
const queueOption = (): Option => new Option('--queue <name>', 'only this queue').choices(QUEUE_NAMES);

/** An unset shell variable, or the `*` of a listing's remainder, would select every job. */
function reasonText(text: string): string {
  if (/[^\s*]/.test(text)) return text;
  throw new InvalidArgumentError('It must hold some of the text of a reason.');
}

function selecting(name: string, description: string): Command {
  return new Command(name)
    .description(description)
    .addOption(queueOption())
    .option('--reason <text>', 'only jobs whose reason contains this; * is any text', reasonText)
    .option('--id <ids...>', 'only these jobs')
    .option('--limit <n>', 'at most this many jobs, the oldest first', wholeNumber);
}

function groupTable(groups: FailureGroup[]): string {
  return table(
    ['Queue', 'Jobs', 'Last', 'Example', 'Reason'],
    groups.map((group) => [group.queue, group.count, ago(group.lastFailedAt), group.exampleId, group.reason]),
  );
}

function jobTable(jobs: FailedJob[]): string {
  return table(
    ['Queue', 'Id', 'Failed', 'Reason'],
    jobs.map((job) => [job.queue, job.id, ago(job.failedAt), job.reason]),
  );
}

function describe(job: JobDetails): string {
  const data =
    JSON.stringify(job.data, null, 2) ?? `The data is not shown: it is ${counted(job.bytes, 'byte')}.`;
  const lines = [
    `Job       ${job.id} (${job.name}) in ${job.queue}`,
    `Reason    ${job.reason}`,
    `Added     ${new Date(job.addedAt).toJSON()}`,
    `Failed    ${new Date(job.failedAt).toJSON()}, after ${counted(job.attempts, 'attempt')}`,
    '',
    ...data.split('\n'),
  ];
  return lines.map(printable).join('\n');
}

const list = selecting('list', 'count failed jobs by queue and reason')
  .option('--jobs', `list the jobs themselves, ${JOBS_LISTED} unless --limit says otherwise`)
  .option('--json', 'print JSON')
  .action((options: Options) =>
    withStore(async (store) => {
      const print = <Row>(rows: Row[], layOut: (rows: Row[]) => string): void => {
        if (options.json) console.log(JSON.stringify(rows));
        else console.log(rows.length > 0 ? layOut(rows) : 'No failed jobs');
      };
      if (!options.jobs) return print(await groupFailed(findFailed(store, selectorOf(options))), groupTable);
      const jobs: FailedJob[] = [];
      for await (const job of findFailed(store, selectorOf({ limit: JOBS_LISTED, ...options })))
        jobs.push(job);
      print(jobs, jobTable);
    }),
  );

const show = new Command('show')
  .description("print a failed job's reason and data, with tokens hidden")
  .argument('<id>')
  .addOption(queueOption())
  .option('--json', 'print JSON')
  .action(async (id: string, { queue, json }: Options) => {
    const job = await withStore((store) => inspectFailed(store, id, queue));
    console.log(json ? JSON.stringify(job) : describe(job));
  });

const retry = selecting('retry', 'queue failed jobs again, with fresh attempts; all of them unless narrowed');
retry.action(async (options: Options) => {
  const count = await withStore((store) => retryFailed(store, selectorOf(options)));
  console.log(`Retried ${counted(count, 'job')}`);
});

const discard = selecting('discard', 'remove failed jobs for good')
  .addOption(new Option('--all', 'every failed job of every queue').conflicts(['queue', 'reason', 'id']))
  .action(async (options: Options) => {
    if (!(options.all || options.queue || options.reason || options.id))
      throw new OrdertallyError('Say which jobs to discard: --queue, --reason, --id, or --all');
    const count = await withStore((store) => discardFailed(store, selectorOf(options)));
    console.log(`Discarded ${counted(count, 'job')}`);
  });

export const command = new Command('dead').description('list, show, retry or discard failed jobs');
for (const subcommand of [list, show, retry, discard]) command.addCommand(subcommand);
