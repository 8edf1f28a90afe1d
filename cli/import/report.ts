import { isoDate } from '../../shared/runtime/time-zone.js';
import { printable } from '../terminal.js';
import type { ImportOptions } from './options.js';
import type { Preview } from './preview.js';
import { Progress } from './progress.js';
import type { Fault } from './values/cells.js';

const FAULTS_ON_TERMINAL = 50;

const plural = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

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
  readonly counts = { rows: 0, orders: 0, credits: 0, cancels: 0, dropped: 0, rejected: 0, failed: 0 };
  readonly #sellers = new Set<string>();
  readonly #days = new DayRange();
  readonly #sealed = { count: 0, days: new DayRange() };
  readonly #totals = { count: 0, first: '' };
  readonly #notes: string[] = [];

  constructor(readonly preview?: Preview) {}

  get clean(): boolean {
    return this.counts.rejected + this.counts.failed === 0;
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

  reject({ table, line }: { table: { name: string }; line: number }, { reason }: Fault): void {
    this.counts.rejected++;
    this.#fault(`${table.name}, line ${line}: ${reason}`);
  }

  /** A worker gave up on an event. */
  failed(place: string, reason: string): void {
    this.counts.failed++;
    this.#fault(`${place}: the order failed: ${reason}`);
  }

  #fault(message: string): void {
    const number = this.counts.rejected + this.counts.failed;
    if (number <= FAULTS_ON_TERMINAL || !process.stderr.isTTY) this.progress.say(printable(message));
    else if (number === FAULTS_ON_TERMINAL + 1)
      this.progress.say('There are more. Add 2>FILE to list them all.');
  }

  summary({ dryRun, wait }: ImportOptions): string {
    const { rows, orders, credits, cancels, dropped, rejected, failed } = this.counts;
    const [sealed, totals] = [this.#sealed, this.#totals];
    const figures = {
      Rows: rows,
      Orders: orders,
      Credits: credits,
      ...(cancels > 0 && { Cancels: cancels }),
      Sellers: this.#sellers.size,
      Dates: `${this.#days}`,
      ...(dropped > 0 && { Dropped: `${plural(dropped, 'row')}, by --where` }),
      ...(totals.count > 0 && { Skipped: `${plural(totals.count, 'totals row')}, from ${totals.first}` }),
      ...(sealed.count > 0 && { Sealed: `${plural(sealed.count, 'order')} skipped, ${sealed.days}` }),
      Rejected: rejected,
      ...(failed > 0 && { Failed: `${plural(failed, 'event')}: see \`ordertally dead list\`` }),
    };
    const lines = Object.entries(figures).map(
      ([name, value]) => name.padEnd(10) + value.toLocaleString('en'),
    );
    lines.push('', ...this.#notes);
    if (rejected > 0) {
      lines.push('Orders count without their rejected rows. Mend those and import the whole file again.');
    }
    if (dryRun) lines.push('Dry run: nothing was written.');
    else lines.push(wait ? 'Applied.' : 'Queued for the workers.');
    return (this.preview ? `${this.preview}\n\n` : '') + lines.map(printable).join('\n');
  }
}
