import { APPLIED, defineJobs, type Outcome, REPEAT, rejected } from '../runtime/jobs/job.js';
import { followQueue, MAX_FOLLOWS } from './events.js';
import { type Status, writePeople } from './write.js';

const OUTCOMES: Partial<Record<Status, Outcome>> = {
  applied: APPLIED,
  repeat: REPEAT,
  full: rejected(`a user may follow at most ${MAX_FOLLOWS.toLocaleString('en')} people`),
};

export const followJobs = defineJobs({
  queue: followQueue,
  batchSize: 4000,
  open: ({ store }) => ({
    async handle(events) {
      return (await writePeople(store, events)).map((status) => OUTCOMES[status] ?? rejected(status));
    },
  }),
});
