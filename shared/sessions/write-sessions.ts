export { writeSessions } from './write.js';
