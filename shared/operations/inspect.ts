export { inspectFailed } from './dead-letters.js';
