import { Command } from 'commander';
import type { BackupProgress, Contents } from '../../shared/client/index.js';
import { connected } from '../connect.js';
import { Progress, printable } from '../terminal.js';

const purgeCommand = new Command('purge')
  .description('remove all that Redis has of a seller for good, its events in jobs too')
  .argument('<seller>')
  .action((seller: string) =>
    connected(async ({ client }) => {
      const removed = await client.purge(seller);
      console.log(`${removed ? 'Purged' : 'Nothing was stored for'} seller ${printable(seller)}`);
    }),
  );

const STAGES = { exporting: 'Exporting', checking: 'Checking', restoring: 'Restoring' };

/** Runs an export or a restore with its progress shown, and gives what the file holds, such as `sellers: 2, rows: 1`. */
async function followBackup(
  work: (onProgress: (progress: BackupProgress) => void) => Promise<Contents>,
): Promise<string> {
  const progress = new Progress();
  const running = work(({ stage, done, total }) => progress.show(STAGES[stage], done, total));
  const contents = await running.finally(() => progress.stop());
  const counts = Object.entries(contents).map(([part, count]) => `${part}: ${count.toLocaleString('en')}`);
  return counts.join(', ') || 'nothing';
}

const exportCommand = new Command('export')
  .description('write all that is stored, except queues, to one file')
  .argument('<file>')
  .option('--seller <id>', 'only this seller')
  .option('--sessions', 'sessions too, with their tokens')
  .action((file: string, { seller, sessions }: { seller?: string; sessions?: boolean }) =>
    connected(async ({ client }) => {
      const contents = await followBackup((onProgress) =>
        client.backup.export(file, { sellerId: seller, sessions, onProgress }),
      );
      console.log(`Exported to ${printable(file)} (${contents})`);
    }),
  );

const restoreCommand = new Command('restore')
  .description('add the data of an export; repeat it if it is interrupted')
  .argument('<file>')
  .option('--seller <id>', 'only this seller')
  .option('--merge', 'merge with what Redis has of the same sellers; exit 2 if something had to be left out')
  .action((file: string, { seller, merge }: { seller?: string; merge?: true }) =>
    connected(async ({ client, config }) => {
      const warnings: string[] = [];
      const options = { sellerId: seller, merge, currency: config.CURRENCY };
      const contents = await followBackup((onProgress) =>
        client.backup.restore(file, { ...options, onProgress, onWarning: (text) => warnings.push(text) }),
      ).finally(() => {
        for (const warning of warnings) console.error(printable(warning));
      });
      console.log(`Restored ${printable(file)} (${contents})`);
      if (warnings.length > 0) process.exitCode = 2;
    }),
  );

export const commands = [purgeCommand, exportCommand, restoreCommand];
