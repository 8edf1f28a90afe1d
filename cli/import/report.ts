import Big from 'big.js';
import { isoDate } from '../../shared/runtime/events/time-zone.js';
import { type Applied, describeApplied } from '../outbox.js';
import { money } from '../read/tables.js';
import { type Cell, counted, Progress, printable, table } from '../terminal.js';
import type { Row } from './files/table.js';
import type { ImportOptions } from './options.js';
import type { OrderLine } from './orders/lines.js';

const FAULTS_ON_TERMINAL = 50;
const EXAMPLES = 10;
const PREVIEW = ['Line', 'Event', 'Seller', 'Order', 'Time (UTC)', 'Product', 'Name', 'Units', 'Total'];

/** The cases of one sentence of the summary. */
interface Finding {
  count: number;
  examples: Set<string>;
  last?: string;
  /** In major units, if the cases have money. */
  sum?: string;
}

/** What an import tells its user: faults on standard error as they are found, and a summary at the end. */
export class Report {
  readonly progress = new Progress();
  readonly counts = { Rows: 0, Orders: 0, Credits: 0, Cancels: 0, Products: 0, Dropped: 0, Rejected: 0 };
  firstDay = Number.POSITIVE_INFINITY;
  lastDay = Number.NEGATIVE_INFINITY;
  /** Set once every event has been waited for. */
  applied: Applied | undefined;
  /** Whether every row was read, and every order counted or compared. */
  isWhole = true;
  readonly #sellers = new Set<string>();
  /** What --check has found. */
  readonly #differences = { Missing: 0, Different: 0, Extra: 0 };
  /** By sentence. */
  readonly #findings = new Map<string, Finding>();
  readonly #preview: Cell[][] = [];
  #faults = 0;

  constructor(readonly options: ImportOptions) {}

  get clean(): boolean {
    return this.isWhole && !Object.values(this.#differences).some(Boolean);
  }

  counted(what: 'Orders' | 'Credits' | 'Cancels', sellerId: string, day?: number): void {
    this.counts[what]++;
    this.#sellers.add(sellerId);
    this.firstDay = Math.min(this.firstDay, day ?? this.firstDay);
    this.lastDay = Math.max(this.lastDay, day ?? this.lastDay);
  }

  /** A sentence for the summary, said once. */
  note(sentence: string): Finding {
    if (!this.#findings.has(sentence)) this.#findings.set(sentence, { count: 0, examples: new Set() });
    return this.#findings.get(sentence) as Finding;
  }

  /** One more case of a sentence. The summary has the sentence once, with `{order}` as `2 orders ("7", "9")`. */
  found(sentence: string, example: string): void {
    const finding = this.note(sentence);
    finding.count++;
    finding.last = example;
    if (finding.examples.size <= EXAMPLES) finding.examples.add(example);
  }

  /** Also sums the cases' money. Each vendor of a Shopify order reports the same in turn, and it counts once. */
  foundMoney(sentence: string, orderId: string, minorUnits: number, decimals: number): void {
    if (minorUnits === 0 || this.note(sentence).last === orderId) return;
    this.found(sentence, orderId);
    const finding = this.note(sentence);
    finding.sum = new Big(`${minorUnits}e-${decimals}`).plus(finding.sum ?? 0).toFixed(decimals);
  }

  skipped(what: string, row: Row): void {
    this.found(`Skipped as a ${what}: {row}.`, row.place);
  }

  reject(row: Row, reason: string, needsFixing = true): void {
    this.counts.Rejected++;
    this.isWhole = false;
    this.#fault(`${row.place}: ${reason}`);
    if (needsFixing && !this.options.check)
      this.note('Orders count without their rejected rows. Fix those and import the whole file again.');
  }

  failed(place: string, reason: string): void {
    this.isWhole = false;
    this.found('The workers gave up on {event}: see `ordertally dead list`.', place);
    this.#fault(`${place}: the order failed: ${reason}`);
  }

  warned(place: string, message: string): void {
    this.#fault(`${place}: warning: ${message}`);
  }

  warn(message: string): void {
    this.progress.say(message);
  }

  /** These are what --check is run for, so all are listed, on standard output. */
  differs(kind: 'Missing' | 'Different' | 'Extra', sellerId: string, text: string): void {
    this.#differences[kind]++;
    this.progress.say(printable(`${kind}: seller ${JSON.stringify(sellerId)}, ${text}`), console.log);
  }

  #fault(message: string): void {
    if (++this.#faults <= FAULTS_ON_TERMINAL || !process.stderr.isTTY) this.warn(printable(message));
    else if (this.#faults === FAULTS_ON_TERMINAL + 1)
      this.warn('There are more. Add 2>FILE to list them all.');
  }

  /** Keeps how the first rows were read, for --dry-run. */
  preview(event: string, seller: { id: string; decimals: number }, orderId: string, line: OrderLine): void {
    if (!this.options.dryRun || this.#preview.length === EXAMPLES) return;
    const time = new Date(line.time).toISOString().slice(0, 19).replace('T', ' ');
    const name = [...line.name].slice(0, 30).join('');
    const units = line.returned > 0 ? `${line.quantity} - ${line.returned}` : line.quantity;
    const total = money(line.amount, seller.decimals);
    this.#preview.push([line.row.line, event, seller.id, orderId, time, line.productId, name, units, total]);
  }

  #conclusion(): string {
    const { dryRun, check } = this.options;
    if (dryRun) return 'Dry run: nothing was written.';
    if (this.#sellers.size === 0) return `Nothing was ${check ? 'compared' : 'imported'}.`;
    if (!check && !this.applied) return 'Queued for the workers.';
    if (!check) return this.applied?.fresh ? 'Applied.' : 'Nothing changed.';
    if (Object.values(this.#differences).some(Boolean)) return 'What is counted differs.';
    return this.isWhole ? 'What is counted agrees.' : 'Not all could be compared; the rest is as counted.';
  }

  summary(): string {
    const { Rows, Orders, Credits, Cancels, Products, Dropped, Rejected } = this.counts;
    const figures = {
      Rows,
      Orders,
      Credits,
      Cancels: Cancels || '',
      Products: Products || '',
      Sellers: this.#sellers.size,
      Dates: Orders + Credits > 0 ? `${isoDate(this.firstDay)} to ${isoDate(this.lastDay)}` : 'none',
      Dropped: Dropped > 0 ? `${counted(Dropped, 'row')}, by --where` : '',
      Rejected,
      ...(this.options.check && this.#differences),
      Events: this.applied ? describeApplied(this.applied) : '',
    };
    const shown = Object.entries(figures).filter(([, value]) => value !== '');
    const lines = shown.map(([name, value]) => name.padEnd(10) + value.toLocaleString('en'));
    const sentences = [...this.#findings].map(([sentence, { count, examples, sum }]) => {
      const named = [...examples].map((example, at) => (at < EXAMPLES ? JSON.stringify(example) : '…'));
      const rest = ` (${named.join(', ')})${sum ? `, ${sum} in all` : ''}`;
      return sentence.replace(/\{(\w+)\}/, (all, noun) => (count > 0 ? counted(count, noun) + rest : all));
    });
    const preview = this.options.dryRun ? `${table(PREVIEW, this.#preview, ['Units', 'Total'])}\n\n` : '';
    return preview + [...lines, '', ...sentences, this.#conclusion()].map(printable).join('\n');
  }
}
