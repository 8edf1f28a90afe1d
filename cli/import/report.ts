import Big from 'big.js';
import { isoDate } from '../../shared/runtime/events/time-zone.js';
import { type Applied, describeApplied } from '../outbox.js';
import { Progress } from '../progress.js';
import { type Cell, counted, printable, table } from '../terminal.js';
import type { Row } from './files/table.js';
import type { ImportOptions } from './options.js';

const FAULTS_ON_TERMINAL = 50;
const EXAMPLES = 10;
const PREVIEW = ['Line', 'Event', 'Seller', 'Order', 'Time (UTC)', 'Product', 'Name', 'Units', 'Total'];
const REFUSED = {
  closed: 'that RETENTION has closed',
  sealed: 'whose orders were forgotten, and may be counted',
};
const UNASSIGNED = {
  refund: 'Partial refunds were not subtracted, as the file does not name their products: {order}.',
  discount: "Discounts beyond the value of an order's lines were not subtracted: {order}.",
};

/** What an import tells its user: faults on standard error as they are found, and a summary at the end. */
export class Report {
  readonly progress = new Progress();
  readonly counts = { Rows: 0, Orders: 0, Credits: 0, Cancels: 0, Products: 0, Dropped: 0, Rejected: 0 };
  firstDay = Number.POSITIVE_INFINITY;
  lastDay = Number.NEGATIVE_INFINITY;
  /** Set once every event has been waited for. */
  applied: Applied | undefined;
  /** Whether every row was read, and every order counted or compared. */
  #isWhole = true;
  readonly #sellers = new Set<string>();
  /** What --check has found. */
  readonly #differences = { Missing: 0, Different: 0, Extra: 0 };
  /** By sentence. */
  readonly #findings = new Map<
    string,
    { count: number; examples: Set<string>; last?: string; sum?: string }
  >();
  readonly #preview: Cell[][] = [];
  #faults = 0;

  constructor(readonly options: ImportOptions) {}

  get clean(): boolean {
    return this.#isWhole && !Object.values(this.#differences).some(Boolean);
  }

  counted(what: 'Orders' | 'Credits' | 'Cancels', sellerId: string, day?: number): void {
    this.counts[what]++;
    this.#sellers.add(sellerId);
    this.firstDay = Math.min(this.firstDay, day ?? this.firstDay);
    this.lastDay = Math.max(this.lastDay, day ?? this.lastDay);
  }

  /** A sentence for the summary, said once. */
  note(sentence: string): void {
    if (!this.#findings.has(sentence)) this.#findings.set(sentence, { count: 0, examples: new Set() });
  }

  /** The summary has the sentence once, with `{order}` as `2 orders ("7", "9")`. */
  found(sentence: string, example: string): { last?: string; sum?: string } {
    const finding = this.#findings.get(sentence) ?? { count: 0, examples: new Set() };
    this.#findings.set(sentence, finding);
    finding.count++;
    if (finding.examples.size <= EXAMPLES) finding.examples.add(example);
    return finding;
  }

  skipped(what: string, row: Row): [] {
    this.found(`Skipped as a ${what}: {row}.`, row.place);
    return [];
  }

  refused(why: keyof typeof REFUSED, day: number): [] {
    this.#isWhole = false;
    this.found(`Skipped for a day ${REFUSED[why]}: {order}.`, isoDate(day));
    return [];
  }

  otherOffset(zone: string, offset: number): void {
    const sentence = `The offsets of {row} disagree with ${zone}, in which days are counted. A seller's first import can set another zone with --time-zone.`;
    this.found(sentence, (offset < 0 ? '-' : '+') + new Date(Math.abs(offset)).toISOString().slice(11, 16));
  }

  /** Money of a Shopify order that belongs to no product, in minor units. Each of its vendors reports it in turn. */
  unassigned(orderId: string, money: Record<keyof typeof UNASSIGNED, number>, decimals: number): void {
    for (const kind of ['refund', 'discount'] as const) {
      if (money[kind] === 0 || this.#findings.get(UNASSIGNED[kind])?.last === orderId) continue;
      const finding = Object.assign(this.found(UNASSIGNED[kind], orderId), { last: orderId });
      finding.sum = new Big(`${money[kind]}e-${decimals}`).plus(finding.sum ?? 0).toFixed(decimals);
    }
  }

  reject(row: Row, reason: string, needsFixing = true): void {
    this.counts.Rejected++;
    this.#isWhole = false;
    this.#fault(`${row.place}: ${reason}`);
    if (needsFixing && !this.options.check)
      this.note('Orders count without their rejected rows. Fix those and import the whole file again.');
  }

  failed(place: string, reason: string): void {
    this.#isWhole = false;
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
  differs(kind: 'Missing' | 'Different' | 'Extra', seller: { id: string }, text: string): void {
    this.#differences[kind]++;
    this.progress.say(printable(`${kind}: seller ${JSON.stringify(seller.id)}, ${text}`), console.log);
  }

  #fault(message: string): void {
    if (++this.#faults <= FAULTS_ON_TERMINAL || !process.stderr.isTTY) this.warn(printable(message));
    else if (this.#faults === FAULTS_ON_TERMINAL + 1)
      this.warn('There are more. Add 2>FILE to list them all.');
  }

  /** Keeps how the first rows were read, for --dry-run. */
  preview(row: () => Cell[]): void {
    if (this.options.dryRun && this.#preview.length < EXAMPLES) this.#preview.push(row());
  }

  #conclusion(): string {
    const { dryRun, check } = this.options;
    if (dryRun) return 'Dry run: nothing was written.';
    if (this.#sellers.size === 0) return `Nothing was ${check ? 'compared' : 'imported'}.`;
    if (!check && !this.applied) return 'Queued for the workers.';
    if (!check) return this.applied?.fresh ? 'Applied.' : 'Nothing changed.';
    if (Object.values(this.#differences).some(Boolean)) return 'What is counted differs.';
    return this.#isWhole ? 'What is counted agrees.' : 'Not all could be compared; the rest is as counted.';
  }

  summary(): string {
    const { Rows, Orders, Credits, Cancels, Products, Dropped, Rejected } = this.counts;
    const figures = {
      ...{
        Rows,
        Orders,
        Credits,
        Cancels: Cancels || '',
        Products: Products || '',
        Sellers: this.#sellers.size,
      },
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
