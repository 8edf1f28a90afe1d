export { type Listed, readListed } from './directory.js';
