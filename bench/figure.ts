/** One measured value. The same name in several runs gives the median. */
export interface Figure {
  name: string;
  value: number;
  unit: string;
  /** The bounds it is held to, and on which side of them it should lie. */
  target?: { better: 'higher' | 'lower'; must: number; aim?: number };
}

export interface Run {
  /** 1 is the full size; the quick form uses 0.02, or 0.1 where main.ts says so. */
  scale: number;
  /** From 1, as a seed. */
  number: number;
  progress(step: string): void;
}

/** One run of one part of the benchmark. It starts and stops its own servers, and throws on a wrong result. */
export type Section = (run: Run) => Promise<Figure[]>;

/** A figure for which lower is better. */
export const atMost = (name: string, value: number, unit: string, must?: number, aim?: number): Figure => ({
  name,
  value,
  unit,
  target: must && { better: 'lower', must, aim },
});

/** A figure for which higher is better. */
export const atLeast = (name: string, value: number, unit: string, must?: number): Figure => ({
  name,
  value,
  unit,
  target: must && { better: 'higher', must },
});

/** This build's figures, each followed by the other build's and by how many times better this one is. */
export function beside(
  ours: Figure[],
  theirs: Figure[],
  mustOf: (theirs: Figure) => number | undefined,
): Figure[] {
  return ours.flatMap((figure) => {
    const other = theirs.find(({ name }) => name === figure.name);
    if (!other) return figure;
    const lead = figure.unit.endsWith('/s') ? figure.value / other.value : other.value / figure.value;
    const name = `  ${figure.name}`;
    return [
      figure,
      atMost(`${name}: the other build`, other.value, other.unit),
      atLeast(`${name}: times better`, lead, '×', mustOf(other)),
    ];
  });
}

export function percentile(values: number[], share: number) {
  return values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(values.length * share) - 1)];
}

/** The longest entry of a slow log, in ms. Emptying the log is itself logged, and is left out. */
export function longestMs(entries) {
  return entries
    .filter(([, , , [command]]) => command.toLowerCase() !== 'slowlog')
    .reduce((longest, [, , microseconds]) => Math.max(longest, microseconds / 1000), 0);
}

export async function timed(work: () => Promise<unknown>) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

export async function medianMs(times: number, work: () => Promise<unknown>) {
  const all = [];
  for (let n = 0; n < times; n++) all.push(await timed(work));
  return percentile(all, 0.5);
}

/** The setting with the best median rate, of three rounds in which they take turns. The quick form takes the last. */
export async function bestOf<T>(settings: T[], scale: number, rateWith: (setting: T) => Promise<number>) {
  const [tried, rounds] = scale < 1 ? [settings.slice(-1), 1] : [settings, 3];
  const rates = tried.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [n, setting] of tried.entries()) rates[n].push(await rateWith(setting));
  }
  const medians = rates.map((own) => percentile(own, 0.5));
  return tried[medians.indexOf(Math.max(...medians))];
}
