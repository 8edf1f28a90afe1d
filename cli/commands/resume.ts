import { switchQueues } from './pause.js';

export const command = switchQueues('resume', 'let workers take jobs from paused queues again');
