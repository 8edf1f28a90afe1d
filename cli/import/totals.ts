import type { Cell } from './cells.js';
import type { Layout } from './layout.js';

const WORDS =
  '(?:grand |sub[- ]?)?total(?:s|e|es)?|sum|totaal|totalt|(?:gesamt|zwischen)?summe|gesamt|razem|suma|toplam|итого|всего|[合总總小共][计計]|汇总|합계';
const LABEL = new RegExp(`^(?:${WORDS})(?: (?:orders|sales|amount|général))?\\s*(?:[:：(（\\d].*)?$`, 'i');

/** A row that adds others up: it has no order and no time, and either says so or names no product. */
export function isTotalsRow(row: Cell[], cells: Cell[], layout: Layout): boolean {
  const text = (cell: Cell | undefined): string => String(cell ?? '').trim();
  const [order, time] = [text(layout.get(cells, 'order')), text(layout.get(cells, 'time'))];
  if (/\d/.test(time) || (order !== '' && !LABEL.test(order))) return false;
  if (order !== '' || LABEL.test(text(row.find((cell) => text(cell) !== '')))) return true;
  return time === '' && layout.get(cells, 'product') === '' && layout.get(cells, 'name') === '';
}
