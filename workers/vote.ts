import type { Start } from '../shared/runtime/process.js';

export const start: Start = () => {
  throw new Error('The vote process is not built yet');
};
