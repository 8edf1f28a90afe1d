import type { Cell } from './cells.js';
import type { Layout } from './layout.js';

const WORDS =
  '(?:grand |sub[- ]?)?total(?:s|e|es)?|sum|totaal|totalt|(?:gesamt|zwischen|end)?(?:summe|ergebnis)|(?:ins)?gesamt|gesamtbetrag|razem|suma|toplam|итого|всего|[总總]?[合总總小共][计計]|汇总|합계';
const LABEL = new RegExp(
  `^(?:${WORDS})(?: (?:orders|sales|amount|value|revenue|qty|quantity|units|items|général))?\\s*(?:[:：(（\\d].*)?$`,
  'i',
);
/** A spreadsheet's subtotal names its group first, as in `1001 Total`. */
const SUBTOTAL = new RegExp(` (?:${WORDS})$`, 'i');

/** A row that adds others up: it has no order and no time, and either says so or names no product. */
export function isTotalsRow(row: Cell[], cells: Cell[], layout: Layout): boolean {
  const text = (cell: Cell | undefined): string => String(cell ?? '').trim();
  const [order, time] = [text(layout.get(cells, 'order')), text(layout.get(cells, 'time'))];
  const bare = time === '' && layout.get(cells, 'product') === '' && layout.get(cells, 'name') === '';
  if (bare && (order === '' || SUBTOTAL.test(order))) return true;
  if (/\d/.test(time)) return false;
  return LABEL.test(order || text(row.find((cell) => text(cell) !== '')));
}
