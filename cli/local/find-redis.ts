export { homePath } from './redis-server.js';
