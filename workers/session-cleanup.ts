import type { Start } from '../shared/runtime/process.js';

export const start: Start = () => {
  throw new Error('The session-cleanup process is not built yet');
};
