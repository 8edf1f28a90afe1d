import { startRollup } from '../shared/rankings/market/rollup/rollup.js';
import type { Start } from '../shared/runtime/process/process.js';

export const start: Start = startRollup;
