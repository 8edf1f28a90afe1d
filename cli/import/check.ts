import type { Client } from '../../shared/client/client.js';
import type { Event } from '../../shared/queues.js';
import { DAY_MS } from '../../shared/runtime/events/fields.js';
import { dayIn, isoDate } from '../../shared/runtime/events/time-zone.js';
import { money } from '../read/tables.js';
import type { SellerFacts, Sellers } from './orders/sellers.js';
import type { Report } from './report.js';
import { quote } from './values/cells.js';

interface Figures {
  productId: string;
  units: number;
  revenue: number;
}

/** What an order or a credit adds to the figures. One that is void has no lines. */
interface Effect {
  day: string | null;
  lines: Figures[];
}

type Stated = Effect & { place: string };

const withSales = (lines: Figures[]): Figures[] => lines.filter(({ units, revenue }) => units || revenue);

/** Also a key: ids are whole in it. */
const nameOf = (order: { orderId: string | number } | { creditId: string | number }): string =>
  'creditId' in order ? `credit ${JSON.stringify(order.creditId)}` : `order ${JSON.stringify(order.orderId)}`;

/** The first thing in which the two differ. */
function difference(stated: Effect, counted: Effect, decimals: number): string | undefined {
  const [inFile, inStore] = [stated, counted].map(
    ({ lines }) => new Map(lines.map((line) => [line.productId, line])),
  ) as [Map<string, Figures>, Map<string, Figures>];
  for (const productId of [...inFile.keys(), ...inStore.keys()]) {
    const [a, b] = [inFile.get(productId), inStore.get(productId)];
    if (a?.units === b?.units && a?.revenue === b?.revenue) continue;
    const shown = (line?: Figures): string =>
      line ? `${line.units} for ${money(line.revenue, decimals)}` : 'nothing';
    return `of product ${quote(productId)} the file has ${shown(a)}, and ${shown(b)} is counted`;
  }
  if (stated.lines.length === 0 || stated.day === counted.day) return undefined;
  return `the file has it on ${stated.day}, and it is counted on ${counted.day}`;
}

/** Compares what the files would send with what is counted, for --check. */
export class Check {
  /** By seller, then by name: a `Stated` as JSON, which takes a fraction of an object's memory. */
  readonly #stated = new Map<string, Map<string, string>>();
  #from = '9999';
  #to = '';

  constructor(
    private readonly sellers: Sellers,
    private readonly report: Report,
  ) {}

  add(event: Event, place: string): void {
    if (event.type !== 'purchase' && event.type !== 'credit' && event.type !== 'cancel') return;
    const [sellerId, name] = [String(event.sellerId), nameOf(event)];
    const own = this.#stated.get(sellerId) ?? new Map<string, string>();
    this.#stated.set(sellerId, own);
    const stated: Stated = { place, day: null, lines: [] };
    if (event.type !== 'cancel') {
      const day = isoDate(dayIn(this.sellers.get(sellerId).zone, Date.parse(event.occurredAt as string)));
      if (day < this.#from) this.#from = day;
      if (day > this.#to) this.#to = day;
      const sign = event.type === 'credit' ? -1 : 1;
      const lines = event.lines.map(({ productId, quantity, amount }) => ({
        productId: String(productId),
        units: sign * quantity,
        revenue: sign * (amount ?? 0),
      }));
      Object.assign(stated, { day, lines: withSales(lines) });
    }
    // A void order's cancel comes before its purchase.
    if (!own.has(name)) own.set(name, JSON.stringify(stated));
  }

  /** Reports each difference. Call it after the last event. */
  async compare(client: Client): Promise<void> {
    this.report.progress.start('Comparing', this.#stated.size);
    for (const [sellerId, own] of this.#stated) {
      await this.#compareSeller(client, sellerId, own, this.sellers.get(sellerId));
      this.report.progress.advance(1);
    }
  }

  async #compareSeller(
    client: Client,
    sellerId: string,
    own: Map<string, string>,
    seller: SellerFacts,
  ): Promise<void> {
    const differs: Report['differs'] = (kind, text) =>
      this.report.differs(kind, `seller ${JSON.stringify(sellerId)}, ${text}`);
    for await (const order of client.orders(sellerId)) {
      // Only a refund or a cancel of it has come.
      if (order.day === null) continue;
      const [name, counted] = [nameOf(order), { day: order.day, lines: withSales(order.lines) }];
      const json = own.get(name);
      if (json === undefined) {
        // The file's orders on a sealed day were skipped.
        const isCovered =
          order.day >= this.#from &&
          order.day <= this.#to &&
          !seller.sealedDays.has(Date.parse(order.day) / DAY_MS);
        if (isCovered && counted.lines.length > 0) differs('Extra', `${name}: counted on ${order.day}`);
        continue;
      }
      own.delete(name);
      const stated: Stated = JSON.parse(json);
      const what = difference(stated, counted, seller.decimals);
      const why =
        'orderId' in order &&
        (order.cancelled ? ' (cancelled)' : order.refunds.length > 0 && ' (after refunds)');
      if (what) differs('Different', `${name} (${stated.place}): ${what}${why || ''}`);
    }
    for (const [name, json] of own) {
      const { place, lines }: Stated = JSON.parse(json);
      if (lines.length > 0) differs('Missing', `${name} (${place})`);
    }
  }
}
