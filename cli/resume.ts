import { switchQueues } from './operations/switch-queues.js';

export const command = switchQueues('resume', 'let workers take jobs from paused queues again');
