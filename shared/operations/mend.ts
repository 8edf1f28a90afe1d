export { discardFailed, retryFailed } from './dead-letters.js';
