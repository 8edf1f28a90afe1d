import { Argument, Command } from 'commander';
import { QUEUE_NAMES } from '../../shared/queues.js';
import { withStore } from '../connect.js';

function switchQueues(verb: 'pause' | 'resume', description: string): Command {
  return new Command(verb)
    .description(description)
    .addArgument(new Argument('[queues...]', 'every queue if none is named').choices(QUEUE_NAMES))
    .action((named: string[]) =>
      withStore(async (store) => {
        // Workers keep writing past `maxmemory`, so stopping them must be possible there too.
        store.ignoreMaxmemory();
        for (const name of named.length > 0 ? new Set(named) : QUEUE_NAMES) {
          await store.write(() => store.queue(name)[verb]());
          console.log(`${verb === 'pause' ? 'Paused' : 'Resumed'} ${name}`);
        }
      }),
    );
}

export const commands = [
  switchQueues('pause', 'stop workers from taking jobs; producers can still add them'),
  switchQueues('resume', 'let workers take jobs from paused queues again'),
];
