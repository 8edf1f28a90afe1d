import ms from 'ms';

/** `1 job`, `1,200 jobs`. */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** `250ms`, `3m`, `2d`. */
export function span(milliseconds: number): string {
  return ms(Math.max(0, Math.round(milliseconds)));
}

export function megabytes(bytes: number): string {
  return `${Math.round(bytes / 2 ** 20).toLocaleString('en')} MB`;
}
