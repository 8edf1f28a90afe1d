/** The options that the reading commands share, and the printing of their answers. */
import { Command, Option } from 'commander';
import { PERIOD_FORMS } from '../../shared/rankings/read/period.js';
import { decimalsOf } from '../../shared/rankings/sellers/currency.js';
import { OrdertallyError } from '../../shared/runtime/errors.js';
import { integer, parseField } from '../../shared/runtime/events/fields.js';
import { type Connected, connected } from '../connect.js';
import { span, wholeNumber } from '../terminal.js';

export interface ReadFlags {
  market?: true;
  currency?: string;
  json?: true;
  decimals?: number;
}

interface Heading {
  currency?: string | null;
  incomplete?: keyof typeof INCOMPLETE;
  lagMs?: number;
  items?: unknown[];
}

const INCOMPLETE = {
  retention: 'retention has closed some days, so their sales or orders are missing',
  orders: 'it needs orders that an earlier release forgot',
  filling: 'a restore, a rezone or the closing of a day is under way; see `ordertally status`',
  loss: 'Redis has lost data; see `ordertally doctor`',
  damaged: 'a seller whose keys are damaged is left out; see `ordertally verify`',
};

export const periodOption = (otherwise: string): Option =>
  new Option('--period <period>', PERIOD_FORMS).default(otherwise);

export const whereOption = (): Option =>
  new Option('--where <key:value>', 'only the orders with this attribute; may be repeated').argParser(
    (condition, earlier: string[] = []) => [...earlier, condition],
  );

export const categoryOption = (): Option =>
  new Option('--category <id>', 'only the products whose details list it');

export const compareOption = (what: string): Option =>
  new Option(
    '--compare [how]',
    `${what} the period before; sofar: as many of its days as have passed; year: a year before`,
  );

export const decimalsOption = (): Option =>
  new Option(
    '--decimals <n>',
    "digits of the minor unit (default: the currency's, else CURRENCY_DECIMALS)",
  ).argParser((text) => parseField('--decimals', integer(0, 6), wholeNumber(text)));

/** A command that asks about one seller, or about the market. */
export const readCommand = (name: string): Command =>
  new Command(name)
    .option('--market', 'all sellers together, in place of one')
    .option('--currency <code>', 'with --market: which one, if sellers have sold in several')
    .option('--json', 'print the HTTP body');

/** A command that reads a ranking of one seller or of the market. */
export const rankingCommand = (name: string, period: string, groups: string): Command =>
  readCommand(name)
    .addOption(periodOption(period))
    .option('--by <figure>', 'units, revenue or orders', 'units')
    .addOption(categoryOption())
    .addOption(whereOption())
    .option('--min <n>', 'rank no row whose figure is below this', wholeNumber)
    .option('--group <row>', `what a row is: ${groups}`, 'product')
    .option('--include-delisted', 'count delisted products too');

export const pagedCommand = (command: Command): Command =>
  command
    .option('--limit <n>', 'rows to print, up to 1000', wholeNumber, 50)
    .option('--offset <n>', 'rows to skip', wholeNumber, 0);

export const pagedRankingCommand = (command: Command): Command =>
  pagedCommand(command)
    .addOption(decimalsOption())
    .addOption(
      new Option('--csv', 'print CSV, with revenue in minor units unless --decimals is given').conflicts(
        'json',
      ),
    );

/** The seller that is asked about; undefined for the market. */
export function subjectOf(
  given: string | undefined,
  flags: ReadFlags & { compare?: unknown },
): string | undefined {
  let seller = given;
  // In `top --compare 123`, the value after the flag is the seller.
  if (seller === undefined && !flags.market && typeof flags.compare === 'string')
    [seller, flags.compare] = [flags.compare, true];
  if ((seller === undefined) !== Boolean(flags.market))
    throw new OrdertallyError('Give either a seller or --market');
  if (flags.currency && !flags.market)
    throw new OrdertallyError('--currency needs --market: nothing is converted');
  return seller;
}

/** Prints an answer as JSON, or as `show` lays it out. Warnings that it is incomplete or behind go to standard error. */
export function printAnswer<Answer extends Heading>(
  flags: ReadFlags,
  ask: (client: Connected['client']) => Promise<Answer>,
  show: (answer: Answer, decimals: number) => string,
): Promise<void> {
  return connected(async ({ client, config }) => {
    const answer = await ask(client);
    if (answer.incomplete) console.error(`Incomplete: ${INCOMPLETE[answer.incomplete]}.`);
    if (answer.lagMs) console.error(`This may be ${span(answer.lagMs)} behind.`);
    const decimals = flags.decimals ?? decimalsOf(answer.currency, config.CURRENCY_DECIMALS);
    const text = flags.json ? JSON.stringify(answer) : show(answer, decimals);
    if (text) console.log(text);
  });
}
