import { Command } from 'commander';
import { followBackup } from '../backup.js';
import { connected } from '../connect.js';
import { printable } from '../terminal.js';

export const command = new Command('restore')
  .description('add the data of an export; repeat it if it is interrupted')
  .argument('<file>')
  .action((file: string) =>
    connected(async ({ client, config }) => {
      const contents = await followBackup((onProgress) =>
        client.backup.restore(file, { currency: config.CURRENCY, onProgress }),
      );
      console.log(`Restored ${printable(file)} (${contents})`);
    }),
  );
