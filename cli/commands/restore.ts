import { Command } from 'commander';
import { connected } from '../connect.js';
import { printable } from '../terminal.js';
import { followBackup } from './export.js';

export const command = new Command('restore')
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
