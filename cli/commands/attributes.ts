import { printAnswer, type ReadFlags, readCommand, subjectOf } from '../read/options.js';
import { table } from '../terminal.js';

export const command = readCommand('attributes')
  .description("list the orders' attributes, each with its values of most orders")
  .argument('[seller]')
  .action((given: string | undefined, flags: ReadFlags) => {
    const seller = subjectOf(given, flags);
    return printAnswer(
      flags,
      (client) => (seller === undefined ? client.market.attributes(flags) : client.attributes(seller)),
      ({ attributes }) => {
        const rows = attributes.flatMap(({ key, values }) =>
          values.map(({ value, orders }) => [key, value, orders]),
        );
        return rows.length > 0 ? table(['Attribute', 'Value', 'Orders'], rows) : 'No order has an attribute';
      },
    );
  });
