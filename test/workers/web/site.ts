import { onTestFinished } from 'vitest';
import { delistJobs, purchaseJobs } from '../../../shared/rankings/jobs.js';
import { buildApp } from '../../../workers/web/app.js';
import { testFleet } from '../../support/fleet.js';
import { spawnRedis } from '../../support/servers.js';

export const CREDENTIALS = { API_KEY: 'write-key', READ_API_KEY: 'read-key', ADMIN_PASSWORD: 'pass:wörd' };

export const bearer = (token) => ({ authorization: `Bearer ${token}` });
export const basic = (password) => ({
  authorization: `Basic ${Buffer.from(`anyone:${password}`).toString('base64')}`,
});

/** A fleet with the web app listening on loopback, and the ranking workers unless `idle`; with `market`, also a rollup. */
export async function site(settings = {}, { target = 'standalone', idle = false, market = false } = {}) {
  const fleet = await testFleet(target, settings);
  if (!idle) for (const jobs of [purchaseJobs, delistJobs]) fleet.work(jobs);
  if (market) await fleet.rollup();
  const app = await buildApp(fleet.context);
  const origin = await app.listen({ host: '127.0.0.1', port: 0 });
  onTestFinished(() => {
    app.server.closeAllConnections();
    return app.close();
  });
  return {
    ...fleet,
    app,
    origin,
    get: (url, headers = {}) => app.inject({ url, headers }),
    put: (url, payload?) => app.inject({ method: 'PUT', url, payload }),
    post: (payload, { query = '', type = 'application/json', headers = {} } = {}) =>
      app.inject({
        method: 'POST',
        url: `/v1/events${query}`,
        payload,
        headers: { 'content-type': type, ...headers },
      }),
    /** A link to the seller's page, made over HTTP. */
    async link(sellerId, expiresIn?) {
      const url = `/v1/sellers/${encodeURIComponent(sellerId)}/links`;
      const headers = bearer(CREDENTIALS.API_KEY);
      return (await app.inject({ method: 'POST', url, headers, payload: { expiresIn } })).json();
    },
  };
}

/** A site with no workers, on a Redis of its own that the test may kill. */
export async function fragileSite(settings = {}) {
  const server = await spawnRedis();
  onTestFinished(() => server.stop());
  return { ...(await site({ ...settings, REDIS_URL: server.url }, { idle: true })), server };
}
