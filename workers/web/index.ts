import type { Start } from '../../shared/runtime/process/process.js';
import { buildApp } from './app.js';

export const start: Start = async (context) => {
  const app = await buildApp(context);
  const address = await app.listen({ host: context.config.HOST, port: context.config.PORT });
  context.log.info({ address }, 'listening');
  return { stop: () => app.close() };
};
