import { seeded } from '../support/random.js';

export interface Scenario {
  name: string;
  run(trial: Trial): Promise<void>;
}

export interface TrialOptions {
  short: boolean;
  seed: number;
  /** What the `steps-` scenarios interrupt; by default every work. */
  works?: string[];
  say?: (progress: string) => void;
}

/** One run of one scenario: its settings, what it found, and what must be stopped afterwards. */
export class Trial {
  readonly problems: string[] = [];
  readonly notes: string[] = [];
  readonly tally = { events: 0, compared: 0, differing: 0, lostUnits: 0, extraUnits: 0 };
  readonly random: ReturnType<typeof seeded>;
  readonly #opened: { stop(): unknown }[] = [];

  constructor(readonly options: TrialOptions) {
    this.random = seeded(options.seed);
  }

  size<T>(short: T, full: T) {
    return this.options.short ? short : full;
  }

  say(progress: string) {
    this.options.say?.(progress);
  }

  require(condition: unknown, problem: string) {
    if (!condition) this.problems.push(problem);
  }

  own<T extends { stop(): unknown }>(resource: T) {
    this.#opened.unshift(resource);
    return resource;
  }

  async run(scenario: Scenario) {
    try {
      await scenario.run(this);
    } catch (error) {
      this.problems.push(error.stack);
    }
    for (const resource of this.#opened) await resource.stop();
    return this;
  }
}
