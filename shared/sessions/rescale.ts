export { rescale } from './cleanup.js';
