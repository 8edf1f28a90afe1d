import type { Routes } from './routes.js';

export const metricsRoutes: Routes = async () => {};
