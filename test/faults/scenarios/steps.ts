import { INTERRUPTIONS, interruptible } from '../../support/interrupt.js';
import type { Scenario } from '../trial.js';
import { WORKS } from '../works/index.js';
import { Stage } from '../works/stage.js';

/** One scenario for each kind of interruption, which it puts between the steps of every work. */
export const steps = INTERRUPTIONS.map(
  (kind): Scenario => ({
    name: `steps-${kind}`,
    async run(trial) {
      const server = trial.own(await interruptible(kind));
      const names = trial.options.works ?? Object.keys(WORKS);
      let interruptions = 0;
      for (const name of names) {
        trial.say(name);
        const stage = new Stage(trial, name, server);
        await stage.run(WORKS[name]);
        interruptions += stage.interruptions;
      }
      trial.notes.push(`${interruptions} interruptions of ${names.length} works`);
    },
  }),
);
