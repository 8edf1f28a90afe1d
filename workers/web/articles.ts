import type { Routes } from './routes.js';

export const articleRoutes: Routes = async () => {};
