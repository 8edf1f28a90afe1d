import { isDeepStrictEqual } from 'node:util';
import { setFlagsFromString } from 'node:v8';
import { Command, InvalidArgumentError, Option } from 'commander';
import { attributeKey, MAX_ATTRIBUTES } from '../../shared/rankings/events.js';
import { OrdertallyError } from '../../shared/runtime/errors.js';
import { currency, parseField, parseId } from '../../shared/runtime/events/fields.js';
import { timeZone } from '../../shared/runtime/events/time-zone.js';
import { encodingOption } from '../decode.js';
import { LIMITS } from '../import/files/source.js';
import type { ImportOptions } from '../import/options.js';
import { Report } from '../import/report.js';
import { runImport } from '../import/run.js';
import { parseCondition } from '../import/values/cells.js';
import { parseDateFormat } from '../import/values/dates.js';
import { DECIMAL_MARKS } from '../import/values/numbers.js';
import { decimalsOption } from '../read/options.js';
import { wholeNumber } from '../terminal.js';

/** For an option that may be given several times. */
function each<T>(parse: (text: string) => T): (text: string, earlier?: T[]) => T[] {
  return (text, earlier = []) => [...earlier, parse(text)];
}

function parseAttribute(text: string): [key: string, column: string] {
  const [, key, column] = /^(.*?)=(.+)$/s.exec(text) ?? [];
  if (!column) throw new InvalidArgumentError('It must be KEY=COLUMN, as in country=Country.');
  return [parseField("--attribute's key", attributeKey, key), column];
}

export const command = new Command('import')
  .description('load orders from CSV, TSV, gzip or xlsx files; a row is an order line')
  .argument('<file...>', 'the files, or - for standard input')
  .optionsGroup('Columns (leave them out to have them suggested; a Shopify export needs only the seller):')
  .option('--order <column>', "the order's id; if repeated, the columns are joined", each(String))
  .option('--product <column>', "the product's id; if repeated, the first that is not blank", each(String))
  .option(
    '--time <column>',
    'when the order was placed; repeat it for a date and a time of day',
    each(String),
  )
  .addOption(new Option('--seller <column>', "the seller's id").conflicts('sellerId'))
  .option('--seller-id <id>', 'the seller of every row', (text) => parseId('--seller-id', text))
  .option('--quantity <column>', 'units, 1 if left out; a negative row becomes a credit')
  .option('--returned <column>', "how many of the row's units came back")
  .addOption(new Option('--price <column>', 'money per unit, in major units').conflicts('total'))
  .option('--total <column>', 'money per row, in major units')
  .option('--currency-column <column>', "the row's currency (default: a column headed Currency)")
  .option('--no-currency-column', 'if that column is not the currency of the price')
  .option(
    '--attribute <key=column>',
    'a fact about the order, as in country=Country; may be repeated',
    each(parseAttribute),
  )
  .option('--name <column>', "the product's name")
  .option('--parent <column>', 'the id of the product that it is a variant of')
  .option('--category <column>', "the product's category; may be repeated", each(String))
  .option('--category-separator <text>', 'what stands between several categories in one cell')
  .optionsGroup('Rows:')
  .option('--where <condition>', "keep only rows that match, as in 'SKU!=POST|GIFT*'", each(parseCondition))
  .option('--cancel-where <condition>', "cancel orders that match, as in 'Status=void'", each(parseCondition))
  .option('--credit-where <condition>', "rows that are returns, as in 'Type=refund'", each(parseCondition))
  .addOption(
    new Option('--order-numbers <kind>', 'whether they start again each day').choices(['daily', 'unique']),
  )
  .option('--by-weight', 'count a row with a fractional quantity as one unit, with all its money')
  .option('--sheet <name>', 'the sheet of a workbook; may be repeated', each(String))
  .optionsGroup('Reading:')
  .option('--time-zone <zone>', 'of times with no offset, and of sellers that have none', (text) =>
    parseField('--time-zone', timeZone, text),
  )
  .option('--date-format <format>', "dmy, mdy, ymd or a pattern such as 'dd.MM.yyyy HH:mm'", parseDateFormat)
  .addOption(new Option('--decimal-mark <mark>', 'if the file leaves it open').choices(DECIMAL_MARKS))
  .option('--currency <code>', "of the file's money, and of sellers that have none", (text) =>
    parseField('--currency', currency, text),
  )
  .addOption(decimalsOption())
  .addOption(encodingOption())
  .option('--no-quotes', 'read quote marks as text, for files that quote nothing')
  .optionsGroup('Sending:')
  .option('--revision <n>', 'replace orders of a lower revision, to correct an earlier import', wholeNumber)
  .option('--dry-run', 'check the files and show how the first rows are read; write nothing')
  .addOption(
    new Option(
      '--check',
      'list the orders that are counted otherwise than the files say; write nothing',
    ).conflicts(['dryRun', 'wait']),
  )
  .option('--wait', 'return once the orders are applied')
  .addHelpText(
    'after',
    `\nLimits: ${LIMITS}.\nExit status: 0 if all was read, 2 if a row was rejected, an order was skipped for its day or --check found a difference, 1 if the import stopped.`,
  )
  .action(async (files: string[], options: ImportOptions) => {
    if (new Set(options.attribute?.map(([key]) => key)).size > MAX_ATTRIBUTES) {
      throw new OrdertallyError(`An order can have at most ${MAX_ATTRIBUTES} attributes`);
    }
    if (options.categorySeparator !== undefined && !(options.categorySeparator && options.category)) {
      throw new OrdertallyError('--category-separator needs some text, and a --category column');
    }
    // Events outlive a young collection, from which V8 would wrongly learn to make all of them old at once.
    setFlagsFromString('--no-allocation-site-pretenuring');
    const report = new Report({ ...options, typed: process.argv.slice(3) });
    await runImport(files, report).finally(() => report.progress.stop());
    console.log(report.summary());
    if (!report.clean) process.exitCode = 2;
  });

// Commander would keep the last value of a repeated flag, and drop the others in silence.
for (const option of command.options.filter(({ required }) => required)) {
  const parse = option.parseArg ?? String;
  option.argParser((text, earlier: unknown) => {
    const value = parse(text, earlier);
    const isRepeated = command.getOptionValueSource(option.attributeName()) === 'cli';
    if (isRepeated && !Array.isArray(value) && !isDeepStrictEqual(value, earlier))
      command.error(`error: option '${option.flags}' may be given only once`);
    return value;
  });
}
