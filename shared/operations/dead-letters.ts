export * from './failed-jobs.js';
