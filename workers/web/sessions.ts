import type { Routes } from './routes.js';

export const sessionRoutes: Routes = async () => {};
