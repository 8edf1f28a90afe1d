import { Command } from 'commander';
import type { Client, Difference, Verification } from '../../shared/client/index.js';
import { chunks } from '../../shared/rankings/chunks.js';
import { InvalidInputError } from '../../shared/runtime/errors.js';
import { describeLoss, LOSS_FIX, readLoss } from '../../shared/runtime/redis/loss.js';
import { connected } from '../connect.js';
import { Progress } from '../progress.js';
import { counted, printable } from '../terminal.js';

const DIFFERENCES_FOUND = 2;

function describe({ what, key, member, found, expected, repairable, repaired }: Difference): string {
  const state = repaired ? ': repaired' : repairable ? '' : ': cannot be repaired';
  const subject = member === null ? what : `${what}, ${JSON.stringify(member)}`;
  return `${subject}: found ${found ?? 'nothing'}, expected ${expected ?? 'nothing'} (${key})${state}`;
}

const span = (days: string[]): string =>
  days.length === 1 ? `${days[0]}` : `${counted(days.length, 'day')} from ${days[0]} to ${days.at(-1)}`;

function report({ sellerId, differences, uncheckable }: Verification): string[] {
  const { sealedDays, droppedDays, closedBefore } = uncheckable;
  const gone = 'cannot be recounted, as their orders are gone';
  const lines = [
    ...differences.map(describe),
    sealedDays.length > 0 && `sealed days ${gone}: ${span(sealedDays)}`,
    droppedDays.length > 0 && `closed days ${gone}: ${span(droppedDays)}`,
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

/** Verifies one seller or all, and hands on each result as it comes. */
async function* verifyEach(
  client: Client,
  seller: string | undefined,
  repair: boolean,
  progress: Progress,
): AsyncGenerator<Verification> {
  const sellerIds = seller === undefined ? await allSellers(client) : [seller];
  let done = 0;
  // Two at a time, so that Redis reads one seller while the other is counted.
  for (const pair of chunks(sellerIds, 2)) {
    const onProgress = (share: number): void => progress.show('Verifying', done + share, sellerIds.length);
    const results = await Promise.allSettled(
      pair.map((id, index) =>
        client.verify(id, { repair, onProgress: index === 0 ? onProgress : undefined }),
      ),
    );
    done += pair.length;
    for (const result of results) {
      if (result.status === 'fulfilled') yield result.value;
      // A seller may have been purged after it was listed.
      else if (seller !== undefined || !(result.reason instanceof InvalidInputError)) throw result.reason;
    }
  }
}

export const command = new Command('verify')
  .description('compare the figures with a recount of the orders; exit 2 if they differ')
  .argument('[seller]', 'every seller if left out')
  .option('--repair', "fix the differences; the seller's events wait meanwhile")
  .option('--json', 'print JSON')
  .action((seller: string | undefined, { repair = false, json }: { repair?: boolean; json?: true }) =>
    connected(async ({ client, store }) => {
      const sellers: Verification[] = [];
      const progress = new Progress();
      try {
        for await (const result of verifyEach(client, seller, repair, progress)) {
          sellers.push(result);
          if (!json) for (const line of report(result)) progress.say(line, console.log);
        }
      } finally {
        progress.stop();
      }
      const found = sellers.flatMap(({ differences }) => differences);
      const tally = {
        verified: sellers.length,
        orders: sellers.reduce((sum, { orders }) => sum + orders, 0),
        differences: found.length,
        repairable: found.filter(({ repairable }) => repairable).length,
        repaired: found.filter(({ repaired }) => repaired).length,
      };
      if (tally.differences > tally.repaired) process.exitCode = DIFFERENCES_FOUND;
      const loss = await store.use(() => readLoss(store));
      if (json)
        return console.log(
          JSON.stringify({ sellers, ...tally, ...(loss !== null && { incomplete: 'loss' }) }),
        );

      const fixed = repair ? `${tally.repaired} repaired` : `--repair would fix ${tally.repairable}`;
      const outcome =
        found.length > 0 ? `${counted(found.length, 'difference')}; ${fixed}` : 'no differences';
      console.log(
        `Verified ${counted(tally.verified, 'seller')} and ${counted(tally.orders, 'order')}: ${outcome}`,
      );
      if (loss !== null) console.log(`${describeLoss(loss)}: a recount cannot see lost orders. ${LOSS_FIX}`);
    }),
  );
