import { delistJobs, purchaseJobs } from '../../shared/rankings/jobs.js';
import { testFleet } from '../support/fleet.js';

/** A fleet with both ranking workers running, and short ways to read seller `s`. */
export async function shop(target = 'standalone', settings = {}) {
  const fleet = await testFleet(target, settings);
  const worker = fleet.work(purchaseJobs);
  fleet.work(delistJobs);
  const figures = async (by, query) =>
    Object.fromEntries(
      (await fleet.client.top('s', { by, ...query })).items.map((item) => [item.productId, item[by]]),
    );
  return {
    ...fleet,
    worker,
    units: (query = {}) => figures('units', query),
    revenue: (query = {}) => figures('revenue', query),
    /** Applies the events one after another, each in its own job. */
    async inTurn(...events) {
      for (const event of events) await fleet.apply(event);
    },
  };
}
