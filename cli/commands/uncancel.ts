import { text } from 'node:stream/consumers';
import { Command } from 'commander';
import { OrdertallyError } from '../../shared/runtime/errors.js';
import { connected } from '../connect.js';
import { decode, encodingOption } from '../decode.js';
import { Progress } from '../progress.js';
import { counted, printable } from '../terminal.js';

async function readIds(orders: string[], encoding: string): Promise<string[]> {
  if (!orders.includes('-')) return orders;
  if (orders.length > 1) throw new OrdertallyError('Give either orders or -, not both');
  return (await text(decode('Standard input', process.stdin, encoding))).split(/[\r\n]+/).filter(Boolean);
}

export const command = new Command('uncancel')
  .description("remove orders' cancels, final ones too; exit 1 if an order is unknown")
  .argument('<seller>')
  .argument('<order...>', 'or - to read them from standard input, one a line')
  .addOption(encodingOption())
  .action(async (seller: string, orders: string[], { encoding }: { encoding: string }) => {
    const orderIds = await readIds(orders, encoding);
    const progress = new Progress();
    const { uncancelled, notCancelled, unknown } = await connected(({ client }) =>
      client.uncancel(seller, orderIds, {
        onProgress: (share: number): void => progress.show('Uncancelling', share, 1),
      }),
    ).finally(() => progress.stop());

    for (const orderId of unknown)
      console.error(`Order ${printable(orderId)} is unknown, or its day is closed`);
    const others = notCancelled.length > 0 ? `; ${notCancelled.length.toLocaleString('en')} had none` : '';
    console.log(`Removed the cancel of ${counted(uncancelled.length, 'order')}${others}`);
    if (unknown.length > 0) process.exitCode = 1;
  });
