import { switchQueues } from './operations/switch-queues.js';

export const command = switchQueues('pause', 'stop workers from taking jobs; producers can still add them');
