import { printAnswer, type ReadFlags, readCommand, subjectOf } from '../read/options.js';
import { printable } from '../terminal.js';

export const command = readCommand('categories')
  .description('list the categories in use')
  .argument('[seller]')
  .action((given: string | undefined, flags: ReadFlags) => {
    const seller = subjectOf(given, flags);
    return printAnswer(
      flags,
      (client) => (seller === undefined ? client.market.categories(flags) : client.categories(seller)),
      ({ items }) => items.map(printable).join('\n'),
    );
  });
