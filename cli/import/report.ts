import { isoDate } from '../../shared/runtime/events/time-zone.js';
import { type Applied, describeApplied } from '../outbox.js';
import { Progress } from '../progress.js';
import { printable } from '../terminal.js';
import { Findings, plural } from './findings.js';
import type { ImportOptions } from './options.js';
import type { Preview } from './preview.js';
import type { Fault } from './values/cells.js';

const FAULTS_ON_TERMINAL = 50;

interface Place {
  table: { name: string };
  line: number;
}

class DayRange {
  #from = Number.POSITIVE_INFINITY;
  #to = Number.NEGATIVE_INFINITY;

  add(day: number): void {
    this.#from = Math.min(this.#from, day);
    this.#to = Math.max(this.#to, day);
  }

  toString(): string {
    return this.#from > this.#to ? 'none' : `${isoDate(this.#from)} to ${isoDate(this.#to)}`;
  }
}

/** What an import tells its user: faults on standard error as they are found, and a summary at the end. */
export class Report {
  readonly progress = new Progress();
  readonly findings = new Findings();
  readonly counts = {
    rows: 0,
    orders: 0,
    credits: 0,
    cancels: 0,
    entries: 0,
    dropped: 0,
    rejected: 0,
    failed: 0,
  };
  /** Set once every event has been waited for. */
  applied: Applied | undefined;
  readonly #sellers = new Set<string>();
  readonly #days = new DayRange();
  readonly #sealed = { count: 0, days: new DayRange() };
  readonly #totals = { count: 0, first: '' };
  /** What --check has found. */
  readonly #differences = { Missing: 0, Different: 0, Extra: 0 };
  readonly #notes: string[] = [];
  #copies = 0;
  #faults = 0;

  constructor(readonly preview?: Preview) {}

  get clean(): boolean {
    return this.counts.rejected + this.counts.failed === 0 && this.#agrees;
  }

  get #agrees(): boolean {
    return Object.values(this.#differences).every((count) => count === 0);
  }

  counted(what: 'orders' | 'credits' | 'cancels', sellerId: string, day?: number): void {
    this.counts[what]++;
    this.#sellers.add(sellerId);
    if (day !== undefined) this.#days.add(day);
  }

  sealed(day: number): void {
    this.#sealed.count++;
    this.#sealed.days.add(day);
  }

  totalsRow(place: string): void {
    if (this.#totals.count++ === 0) this.#totals.first = place;
  }

  note(text: string): void {
    this.#notes.push(text);
  }

  reject({ table, line }: Place, { reason }: Fault): void {
    this.counts.rejected++;
    this.#fault(`${table.name}, line ${line}: ${reason}`);
  }

  /** Rejects a row that another file has too. It needs no mending. */
  copy(place: Place, reason: string): void {
    this.#copies++;
    this.reject(place, { reason });
  }

  /** A worker gave up on an event. */
  failed(place: string, reason: string): void {
    this.counts.failed++;
    this.#fault(`${place}: the order failed: ${reason}`);
  }

  warned(place: string, message: string): void {
    this.#fault(`${place}: warning: ${message}`);
  }

  /** These are what --check is run for, so all are listed, on standard output. */
  differs(kind: 'Missing' | 'Different' | 'Extra', text: string): void {
    this.#differences[kind]++;
    this.progress.say(printable(`${kind}: ${text}`), console.log);
  }

  #fault(message: string): void {
    const number = ++this.#faults;
    if (number <= FAULTS_ON_TERMINAL || !process.stderr.isTTY) this.progress.say(printable(message));
    else if (number === FAULTS_ON_TERMINAL + 1)
      this.progress.say('There are more. Add 2>FILE to list them all.');
  }

  summary({ dryRun, check }: ImportOptions): string {
    const { rows, orders, credits, cancels, entries, dropped, rejected, failed } = this.counts;
    const [sealed, totals] = [this.#sealed, this.#totals];
    const figures = {
      Rows: rows,
      Orders: orders,
      Credits: credits,
      ...(cancels > 0 && { Cancels: cancels }),
      ...(entries > 0 && { Entries: entries }),
      Sellers: this.#sellers.size,
      Dates: `${this.#days}`,
      ...(dropped > 0 && { Dropped: `${plural(dropped, 'row')}, by --where` }),
      ...(totals.count > 0 && { Skipped: `${plural(totals.count, 'totals row')}, from ${totals.first}` }),
      ...(sealed.count > 0 && { Sealed: `${plural(sealed.count, 'order')} skipped, ${sealed.days}` }),
      Rejected: rejected,
      ...(check && this.#differences),
      ...(this.applied && { Events: describeApplied(this.applied) }),
      ...(failed > 0 && { Failed: `${plural(failed, 'event')}: see \`ordertally dead list\`` }),
    };
    const lines = Object.entries(figures).map(
      ([name, value]) => name.padEnd(10) + value.toLocaleString('en'),
    );
    lines.push('', ...this.#notes, ...this.findings.sentences());
    if (rejected > this.#copies && !check) {
      lines.push('Orders count without their rejected rows. Mend those and import the whole file again.');
    }
    if (dryRun) lines.push('Dry run: nothing was written.');
    else if (check && orders + credits + cancels === 0) lines.push('Nothing was compared.');
    else if (check) lines.push(this.#agrees ? 'What is counted agrees.' : 'What is counted differs.');
    else if (orders + credits + cancels + entries === 0) lines.push('Nothing was imported.');
    else if (!this.applied) lines.push('Queued for the workers.');
    else lines.push(this.applied.fresh > 0 ? 'Applied.' : 'Nothing changed.');
    return (this.preview ? `${this.preview}\n\n` : '') + lines.map(printable).join('\n');
  }
}
