import { checkSubject, printAnswer, type ReadFlags, readCommand } from '../read/options.js';
import { printable } from '../terminal.js';

export const command = readCommand('categories')
  .description('list the categories in use')
  .argument('[seller]')
  .action((seller: string | undefined, flags: ReadFlags) => {
    checkSubject(seller, flags);
    return printAnswer(
      flags,
      (client) => (seller === undefined ? client.market.categories(flags) : client.categories(seller)),
      ({ items }) => items.map(printable).join('\n'),
    );
  });
