export { finishLoads as settleRows, leaseRows } from './write.js';
