import { Command } from 'commander';
import type { Client, Difference, Verification } from '../../shared/client/index.js';
import { fleetKeys } from '../../shared/rankings/keys.js';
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

/** Two at a time, so that Redis reads one seller while the other is counted. */
async function* verifyAll(client: Client, repair: boolean, advance: Advance): AsyncGenerator<Verification> {
  const verify = (sellerId: string): Promise<Verification> =>
    client.verify(sellerId, { repair, onProgress: advance() });
  for (
    let some = await client.sellers();
    some.length > 0;
    some = await client.sellers({ after: some.at(-1) })
  ) {
    for (let from = 0; from < some.length; from += 2) {
      for (const result of await Promise.allSettled(some.slice(from, from + 2).map(verify))) {
        if (result.status === 'fulfilled') yield result.value;
        // Unless it was purged after it was listed.
        else if (!(result.reason instanceof InvalidInputError)) throw result.reason;
      }
    }
  }
}

/** Gives what one more seller tells its progress to. */
type Advance = () => (share: number) => void;

function advancing(progress: Progress, sellers: number): Advance {
  let done = 0;
  return () => {
    let own = 0;
    return (share) => {
      [done, own] = [done + share - own, share];
      progress.show('Verifying', done, sellers);
    };
  };
}

type Tally = Record<'verified' | 'orders' | 'differences' | 'repairable' | 'repaired', number>;

function conclusion({ verified, orders, differences, repairable, repaired }: Tally, repair: boolean): string {
  const start = `Verified ${counted(verified, 'seller')} and ${counted(orders, 'order')}`;
  if (differences === 0) return `${start}: no differences`;
  const fixed = repair ? `${repaired} repaired` : `--repair would fix ${repairable}`;
  return `${start}: ${counted(differences, 'difference')}; ${fixed}`;
}

export const command = new Command('verify')
  .description('compare the figures with a recount of the orders; exit 2 if they differ')
  .argument('[seller]', 'every seller if left out')
  .option('--repair', "fix the differences; the seller's events wait meanwhile")
  .option('--json', 'print JSON')
  .action((seller: string | undefined, { repair = false, json }: { repair?: boolean; json?: true }) =>
    connected(async ({ client, store }) => {
      const tally: Tally = { verified: 0, orders: 0, differences: 0, repairable: 0, repaired: 0 };
      const count =
        seller === undefined
          ? await store.use(() => store.redis.zcard(fleetKeys(store.keyspace).sellers))
          : 1;
      const progress = new Progress();
      const advance = advancing(progress, count);

      try {
        const results =
          seller === undefined
            ? verifyAll(client, repair, advance)
            : [await client.verify(seller, { repair, onProgress: advance() })];
        for await (const result of results) {
          const lines = json
            ? [`${tally.verified === 0 ? '{"sellers":[' : ','}${JSON.stringify(result)}`]
            : report(result);
          if (lines.length > 0) progress.stop();
          for (const line of lines) console.log(line);
          tally.verified++;
          tally.orders += result.orders;
          tally.differences += result.differences.length;
          tally.repairable += result.differences.filter(({ repairable }) => repairable).length;
          tally.repaired += result.differences.filter(({ repaired }) => repaired).length;
        }
      } finally {
        progress.stop();
      }
      const loss = await store.use(() => readLoss(store));
      const summary = JSON.stringify({ ...tally, ...(loss !== null && { incomplete: 'loss' }) });
      const end = `${tally.verified === 0 ? '{"sellers":[' : ''}],${summary.slice(1)}`;
      console.log(json ? end : conclusion(tally, repair));
      if (loss !== null && !json)
        console.log(`${describeLoss(loss)}: a recount cannot see lost orders. ${LOSS_FIX}`);
      if (tally.differences > tally.repaired) process.exitCode = DIFFERENCES_FOUND;
    }),
  );
