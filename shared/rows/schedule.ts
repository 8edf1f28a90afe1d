export { forgetUncached, scheduleRows } from './write.js';
