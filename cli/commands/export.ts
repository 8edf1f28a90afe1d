import { Command } from 'commander';
import type { BackupProgress, Contents } from '../../shared/client/index.js';
import { connected } from '../connect.js';
import { Progress } from '../progress.js';
import { printable } from '../terminal.js';

const STAGES = { exporting: 'Exporting', checking: 'Checking', restoring: 'Restoring' };

/** Runs an export or a restore with its progress shown, and gives what the file holds, such as `sellers: 2, rows: 1`. */
export async function followBackup(
  work: (onProgress: (progress: BackupProgress) => void) => Promise<Contents>,
): Promise<string> {
  const progress = new Progress();
  const running = work(({ stage, done, total }) => progress.show(STAGES[stage], done, total));
  const contents = await running.finally(() => progress.stop());
  const counts = Object.entries(contents).map(([part, count]) => `${part}: ${count.toLocaleString('en')}`);
  return counts.join(', ') || 'nothing';
}

export const command = new Command('export')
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
