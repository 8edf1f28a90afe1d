/** One measured value. The same name in several runs gives the median. */
export interface Figure {
  name: string;
  value: number;
  unit: string;
  /** The bounds it is held to, and on which side of them it should lie. */
  target?: { better: 'higher' | 'lower'; must: number; aim?: number };
}

export interface Run {
  /** 1 is the full size; the quick form uses 0.1. */
  scale: number;
  /** From 1, as a seed. */
  number: number;
  progress(step: string): void;
}

/** One run of one part of the benchmark. It starts and stops its own servers, and throws on a wrong result. */
export type Section = (run: Run) => Promise<Figure[]>;

export function percentile(values: number[], share: number) {
  return values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(values.length * share) - 1)];
}

/** The longest entry of a slow log, in ms. Emptying the log is itself logged, and is left out. */
export function longestMs(entries) {
  return entries
    .filter(([, , , [command]]) => command.toLowerCase() !== 'slowlog')
    .reduce((longest, [, , microseconds]) => Math.max(longest, microseconds / 1000), 0);
}
