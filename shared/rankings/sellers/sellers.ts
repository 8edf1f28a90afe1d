export { listSellers, registerSellers } from './directory.js';
