import { InvalidArgumentError } from 'commander';
import { type Cell, fold, remembered } from './cells.js';

/** `COLUMN=A|B` or `COLUMN!=A|B`. `*` is any text, and an empty value is a blank cell. */
export interface Condition {
  text: string;
  column: string;
  negated: boolean;
  /** Whether the cell is one of the values, negation apart. */
  names(cell: Cell): boolean;
}

export function parseCondition(text: string): Condition {
  const [, column, operator, values] = /^(.+?)(!=|==?)(.*)$/s.exec(text) ?? [];
  if (column === undefined || values === undefined) {
    throw new InvalidArgumentError(
      'It must be COLUMN=VALUE or COLUMN!=VALUE, with | between several values.',
    );
  }
  const alternatives = values.split('|').map((value) =>
    fold(value)
      .replace(/[\\^$.+?()[\]{}|]/g, '\\$&')
      .replace(/\*+/g, '.*'),
  );
  const pattern = new RegExp(`^(?:${alternatives.join('|')})$`);
  return { text, column, negated: operator === '!=', names: remembered((cell) => pattern.test(fold(cell))) };
}

export const holds = ({ names, negated }: Condition, cell: Cell): boolean => names(cell) !== negated;
