import { Command, Option } from 'commander';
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
  retention: 'retention has dropped some days of this period, so their sales are missing',
  orders: 'the orders of some days were forgotten before they could be counted',
  filling: 'the figures are being filled in; see `ordertally status`',
  damaged: 'a seller whose keys are damaged is left out; see `ordertally verify`',
};

export const periodOption = (otherwise = 'all'): Option =>
  new Option(
    '--period <period>',
    'all, today, yesterday, week, month, 7d, 30d, 2026-12-25, 2026-W52, 2026-12, 2026 or FROM..TO',
  ).default(otherwise);

export const limitOption = (): Option =>
  new Option('--limit <n>', 'rows to print, up to 1000').argParser(wholeNumber).default(50);

export const offsetOption = (): Option =>
  new Option('--offset <n>', 'rows to skip').argParser(wholeNumber).default(0);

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

/** The same, for one that reads a ranking. The client checks the values, as they depend on each other. */
export const rankingCommand = (name: string, period: string, groups: string): Command =>
  readCommand(name)
    .addOption(periodOption(period))
    .option('--by <figure>', "units or revenue; orders for the market's sellers", 'units')
    .option('--category <id>', 'only the products whose entry lists it')
    .option('--group <row>', `what a row is: ${groups}`, 'product')
    .option('--include-delisted', 'count delisted products too');

export const ALL_GROUPS = 'product, parent or category; in the market also item or seller';

export function checkSubject(seller: string | undefined, { market, currency }: ReadFlags): void {
  if ((seller === undefined) !== Boolean(market))
    throw new OrdertallyError('Give either a seller or --market');
  if (currency && !market) throw new OrdertallyError('--currency needs --market: nothing is converted');
}

/** Prints an answer as JSON, or as `show` lays it out. What it may lack goes to standard error. */
export function printAnswer<Answer extends Heading>(
  flags: ReadFlags,
  ask: (client: Connected['client']) => Promise<Answer>,
  show: (answer: Answer, decimals: number) => string,
): Promise<void> {
  return connected(async ({ client, config }) => {
    const answer = await ask(client);
    if (answer.incomplete) console.error(`Incomplete: ${INCOMPLETE[answer.incomplete]}.`);
    if (answer.lagMs) console.error(`The market may be ${span(answer.lagMs)} behind.`);
    const decimals = flags.decimals ?? decimalsOf(answer.currency, config.CURRENCY_DECIMALS);
    const text = flags.json ? JSON.stringify(answer) : show(answer, decimals);
    if (text) console.log(text);
  });
}
