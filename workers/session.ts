import type { Start } from '../shared/runtime/process.js';

export const start: Start = () => {
  throw new Error('The session process is not built yet');
};
