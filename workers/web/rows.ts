import type { Routes } from './routes.js';

export const rowRoutes: Routes = async () => {};
