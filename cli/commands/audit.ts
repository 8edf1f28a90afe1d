import { text } from 'node:stream/consumers';
import { Command } from 'commander';
import type { Client, Difference, Verification } from '../../shared/client/index.js';
import { chunks } from '../../shared/runtime/batcher.js';
import { InvalidInputError, OrdertallyError } from '../../shared/runtime/errors.js';
import { describeLoss, LOSS_FIX, readLoss } from '../../shared/runtime/redis/loss.js';
import { connected } from '../connect.js';
import { decode, encodingOption } from '../decode.js';
import { counted, Progress, printable } from '../terminal.js';

const DIFFERENCES_FOUND = 2;
/** The JSON is printed a seller at a time, as all their differences may not fit in memory. */
const JSON_START = '{"sellers":[';

type Options = { repair?: true; json?: true };
type Counts = Record<'verified' | 'orders' | 'differences' | 'repairable' | 'repaired', number>;

function describe({ what, key, member, found, expected, repairable, repaired }: Difference): string {
  const state = repaired ? ': repaired' : repairable ? '' : ': cannot be repaired';
  const subject = member === null ? what : `${what}, ${JSON.stringify(member)}`;
  return `${subject}: found ${found ?? 'nothing'}, expected ${expected ?? 'nothing'} (${key})${state}`;
}

const describeDays = (days: string[]): string =>
  days.length === 1 ? `${days[0]}` : `${counted(days.length, 'day')} from ${days[0]} to ${days.at(-1)}`;

function report({ sellerId, differences, uncheckable }: Verification): string[] {
  const { sealedDays, droppedDays, closedBefore } = uncheckable;
  const gone = 'cannot be recounted, as their orders are gone';
  const lines = [
    ...differences.map(describe),
    sealedDays.length > 0 && `sealed days ${gone}: ${describeDays(sealedDays)}`,
    droppedDays.length > 0 && `closed days ${gone}: ${describeDays(droppedDays)}`,
    closedBefore && `closed days ${gone}: all before ${closedBefore}`,
  ];
  return lines.flatMap((line) => (line ? printable(`Seller ${sellerId}: ${line}`) : []));
}

async function allSellers(client: Client): Promise<string[]> {
  const sellerIds: string[] = [];
  for (;;) {
    const page = await client.sellers({ after: sellerIds.at(-1), limit: 1000 });
    if (page.length === 0) return sellerIds;
    sellerIds.push(...page);
  }
}

/** Verifies one seller or all, and prints each one's result as it comes. Gives their counts. */
async function verifyEach(client: Client, seller: string | undefined, options: Options): Promise<Counts> {
  const sellerIds = seller === undefined ? await allSellers(client) : [seller];
  const counts = { verified: 0, orders: 0, differences: 0, repairable: 0, repaired: 0 };
  const progress = new Progress();
  const onProgress = (share: number): void =>
    progress.show('Verifying', counts.verified + share, sellerIds.length);
  const verify = (sellerId: string, index: number): Promise<Verification> =>
    client.verify(sellerId, { repair: options.repair, onProgress: index === 0 ? onProgress : undefined });

  function take(result: Verification): void {
    const json = `${counts.verified === 0 ? JSON_START : ','}${JSON.stringify(result)}`;
    for (const line of options.json ? [json] : report(result)) progress.say(line, console.log);
    counts.verified++;
    counts.orders += result.orders;
    counts.differences += result.differences.length;
    counts.repairable += result.differences.filter(({ repairable }) => repairable).length;
    counts.repaired += result.differences.filter(({ repaired }) => repaired).length;
  }

  try {
    // Two at a time, so that Redis reads one seller while the other is counted.
    for (const pair of chunks(sellerIds, 2)) {
      for (const result of await Promise.allSettled(pair.map(verify))) {
        if (result.status === 'fulfilled') take(result.value);
        // A seller that was purged after it was listed is passed over.
        else if (seller !== undefined || !(result.reason instanceof InvalidInputError)) throw result.reason;
      }
    }
    return counts;
  } finally {
    progress.stop();
  }
}

const verifyCommand = new Command('verify')
  .description('compare the figures with a recount of the orders; exit 2 if they differ')
  .argument('[seller]', 'every seller if left out')
  .option('--repair', "fix the differences; the seller's events wait meanwhile")
  .option('--json', 'print JSON')
  .action((seller: string | undefined, options: Options) =>
    connected(async ({ client, store }) => {
      const counts = await verifyEach(client, seller, options);
      const { verified, orders, differences, repairable, repaired } = counts;
      if (differences > repaired) process.exitCode = DIFFERENCES_FOUND;
      const loss = await store.use(() => readLoss(store));
      if (options.json) {
        const fields = JSON.stringify({ ...counts, ...(loss !== null && { incomplete: 'loss' }) }).slice(1);
        return console.log(`${verified === 0 ? JSON_START : ''}],${fields}`);
      }
      const fixed = options.repair ? `${repaired} repaired` : `--repair would fix ${repairable}`;
      const result = differences > 0 ? `${counted(differences, 'difference')}; ${fixed}` : 'no differences';
      console.log(`Verified ${counted(verified, 'seller')} and ${counted(orders, 'order')}: ${result}`);
      if (loss !== null) console.log(`${describeLoss(loss)}: a recount cannot see lost orders. ${LOSS_FIX}`);
    }),
  );

async function readIds(orders: string[], encoding: string): Promise<string[]> {
  if (!orders.includes('-')) return orders;
  if (orders.length > 1) throw new OrdertallyError('Give either orders or -, not both');
  return (await text(decode('Standard input', process.stdin, encoding))).split(/[\r\n]+/).filter(Boolean);
}

const uncancelCommand = new Command('uncancel')
  .description("remove orders' cancels, final ones too; exit 1 if an order is unknown")
  .argument('<seller>')
  .argument('<order...>', 'or - to read them from standard input, one a line')
  .addOption(encodingOption())
  .action(async (seller: string, orders: string[], { encoding }: { encoding: string }) => {
    const orderIds = await readIds(orders, encoding);
    const progress = new Progress();
    const onProgress = (share: number): void => progress.show('Uncancelling', share, 1);
    const running = connected(({ client }) => client.uncancel(seller, orderIds, { onProgress }));
    const { uncancelled, notCancelled, unknown } = await running.finally(() => progress.stop());

    for (const orderId of unknown)
      console.error(`Order ${printable(orderId)} is unknown, or its day is closed`);
    const others = notCancelled.length > 0 ? `; ${notCancelled.length.toLocaleString('en')} had none` : '';
    console.log(`Removed the cancel of ${counted(uncancelled.length, 'order')}${others}`);
    if (unknown.length > 0) process.exitCode = 1;
  });

const rezoneCommand = new Command('rezone')
  .description("move a seller's orders to the days of another time zone; if interrupted, run it again")
  .argument('<seller>')
  .argument('<zone>', 'such as Europe/Berlin')
  .action(async (seller: string, zone: string) => {
    const progress = new Progress();
    const onProgress = (share: number): void => progress.show('Moving', share, 1);
    const running = connected(({ client }) => client.rezone(seller, zone, { onProgress }));
    const { timeZone, moved, closedDays } = await running.finally(() => progress.stop());
    const orders = counted(moved, 'order');
    console.log(`Seller ${printable(seller)} is counted in ${timeZone}: moved ${orders} to another day`);
    if (closedDays)
      console.log(`Closed ${closedDays.join(' and ')}, as some of the hours there were closed already`);
  });

export const commands = [verifyCommand, uncancelCommand, rezoneCommand];
