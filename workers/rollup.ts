import { startRollup } from '../shared/analytics/rollup.js';
import type { Start } from '../shared/runtime/process/process.js';

export const start: Start = startRollup;
