import { Command } from 'commander';
import type { Client, Difference, Verification } from '../../shared/client/index.js';
import { fleetKeys } from '../../shared/rankings/keys.js';
import { InvalidInputError } from '../../shared/runtime/errors.js';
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
  const { sealedDays, droppedDays, totals } = uncheckable;
  const lines = [
    ...differences.map(describe),
    sealedDays.length > 0 && `cannot be recounted, as retention has forgotten orders: ${span(sealedDays)}`,
    droppedDays.length > 0 &&
      `all time is checked only in sum, as retention has dropped boards: ${span(droppedDays)}`,
    totals && 'has no totals to check until the scheduler has filled them in',
  ];
  return lines.flatMap((line) => (line ? printable(`Seller ${sellerId}: ${line}`) : []));
}

async function* allSellers(client: Client): AsyncGenerator<string> {
  for (
    let some = await client.sellers();
    some.length > 0;
    some = await client.sellers({ after: some.at(-1) })
  )
    yield* some;
}

type Tally = Record<'verified' | 'orders' | 'differences' | 'repairable' | 'repaired', number>;

function conclusion({ verified, orders, differences, repairable, repaired }: Tally, repair: boolean): string {
  const start = `Verified ${counted(verified, 'seller')} and ${counted(orders, 'order')}`;
  if (differences === 0) return `${start}: no differences`;
  const mended = repair ? `${repaired} repaired` : `--repair would mend ${repairable}`;
  return `${start}: ${counted(differences, 'difference')}; ${mended}`;
}

export const command = new Command('verify')
  .description('compare the figures with a recount of the orders; exit 2 if they differ')
  .argument('[seller]', 'every seller if left out')
  .option('--repair', 'mend the differences')
  .option('--json', 'print JSON')
  .action((seller: string | undefined, { repair = false, json }: { repair?: boolean; json?: true }) =>
    connected(async ({ client, store }) => {
      const tally: Tally = { verified: 0, orders: 0, differences: 0, repairable: 0, repaired: 0 };
      const count =
        seller === undefined
          ? await store.use(() => store.redis.zcard(fleetKeys(store.keyspace).sellers))
          : 1;
      const progress = new Progress();
      const onProgress = (share: number): void => progress.show('Verifying', tally.verified + share, count);

      try {
        for await (const sellerId of seller === undefined ? allSellers(client) : [seller]) {
          const result = await client.verify(sellerId, { repair, onProgress }).catch((error: unknown) => {
            // It was purged after it was listed.
            if (seller !== undefined || !(error instanceof InvalidInputError)) throw error;
          });
          if (!result) continue;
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
      const end = `${tally.verified === 0 ? '{"sellers":[' : ''}],${JSON.stringify(tally).slice(1)}`;
      console.log(json ? end : conclusion(tally, repair));
      if (tally.differences > tally.repaired) process.exitCode = DIFFERENCES_FOUND;
    }),
  );
