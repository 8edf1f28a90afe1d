import { OrdertallyError } from '../../../shared/runtime/errors.js';
import { type ImportOptions, ROLES } from '../options.js';
import { fold, quote, tidy } from '../values/cells.js';
import { planFor } from './shopify.js';

export const MAX_TITLE_ROWS = 50;
const COLUMNS_LISTED = 200;
const REQUIRED = ['order', 'time'];

/** Every flag that names a column, or has to. */
function wanted(header: string[], options: ImportOptions): { flag: string; column: string | undefined }[] {
  const plan = planFor(header, options);
  const roles = ROLES.filter((role) => plan[role] !== undefined || REQUIRED.includes(role));
  const columns = roles.map((role) => ({ flag: `--${role}`, column: plan[role] }));
  const products = (plan.product ?? [undefined]).map((column) => ({ flag: '--product', column }));
  return [
    ...columns.toSpliced(1, 0, ...products),
    ...(plan.category ?? []).map((column) => ({ flag: '--category', column })),
    ...(plan.where ?? []).map(({ column }) => ({ flag: '--where', column })),
    ...(plan.cancelWhere ?? []).map(({ column }) => ({ flag: '--cancel-where', column })),
    ...(plan.creditWhere ?? []).map(({ column }) => ({ flag: '--credit-where', column })),
  ];
}

/** The positions of a column: those spelled just so, else those that differ in case or spacing. */
export function positionsOf(header: string[], column: string): number[] {
  const where = (test: (name: string) => boolean): number[] =>
    header.flatMap((name, index) => (test(String(tidy(name))) ? [index] : []));
  const [exact, folded] = [where((name) => name === column), fold(column)];
  return exact.length > 0 ? exact : where((name) => fold(name) === folded);
}

export function missingColumns(header: string[], options: ImportOptions): string[] {
  return wanted(header, options).flatMap(({ flag, column }) => {
    if (column === undefined) return [`needs ${flag}`];
    return positionsOf(header, column).length > 0 ? [] : [`has no column ${quote(column)} (${flag})`];
  });
}

/** Of a table's first rows, the one that lacks the fewest columns; among equals, the widest, then the first. */
export function chooseHeader<Candidate extends { header: string[] }>(
  name: string,
  candidates: Candidate[],
  options: ImportOptions,
): Candidate {
  const [best] = candidates
    .map((candidate) => ({
      candidate,
      missing: missingColumns(candidate.header, options),
      names: candidate.header.filter((cell) => cell.trim() !== ''),
    }))
    .filter(({ names }) => names.length > 0)
    // A later header that fits, as in joined files, must not hide the rows above it.
    .sort(
      (a, b) => a.missing.length - b.missing.length || (a.missing.length && b.names.length - a.names.length),
    );
  if (!best) throw new OrdertallyError(`${name} is empty`);

  const { candidate, missing, names } = best;
  if (missing.length > 0) {
    const hint = /[^ -~\t]/.test(names.join('')) ? '. If they are garbled, give --encoding' : '';
    const listed = names.slice(0, COLUMNS_LISTED).map(quote).join(', ');
    throw new OrdertallyError(`${name} ${missing.join(', and ')}. Its columns are ${listed}${hint}`);
  }
  for (const { flag, column = '' } of wanted(candidate.header, options)) {
    if (positionsOf(candidate.header, column).length === 1) continue;
    throw new OrdertallyError(`${name} has several columns ${quote(column)} (${flag}); rename all but one`);
  }
  return candidate;
}
