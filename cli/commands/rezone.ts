import { Command } from 'commander';
import { connected } from '../connect.js';
import { Progress } from '../progress.js';
import { counted, printable } from '../terminal.js';

export const command = new Command('rezone')
  .description("move a seller's orders to the days of another time zone; if interrupted, run it again")
  .argument('<seller>')
  .argument('<zone>', 'such as Europe/Berlin')
  .action(async (seller: string, zone: string) => {
    const progress = new Progress();
    const { timeZone, moved, closedDays } = await connected(({ client }) =>
      client.rezone(seller, zone, { onProgress: (share: number): void => progress.show('Moving', share, 1) }),
    ).finally(() => progress.stop());
    console.log(
      `Seller ${printable(seller)} is counted in ${timeZone}: moved ${counted(moved, 'order')} to another day`,
    );
    if (closedDays)
      console.log(`Closed ${closedDays.join(' and ')}, as some of the hours there were closed already`);
  });
