import { Command } from 'commander';
import { followBackup } from '../backup.js';
import { connected } from '../connect.js';
import { printable } from '../terminal.js';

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
