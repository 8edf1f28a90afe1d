import { setImmediate } from 'node:timers/promises';
import { Rollup } from '../../../shared/rankings/market/rollup/rollup.js';
import { shop } from '../shop.js';

const { signal } = new AbortController();

/** A fleet whose rollup takes a turn only when told to. */
export async function marketByHand(target = 'standalone', settings = {}) {
  const fleet = await shop(target, settings);
  const newRollup = () => {
    const rollup = new Rollup(fleet.context);
    return () => rollup.run(signal);
  };
  const turn = newRollup();
  /** Takes a turn before the read, and more until it has ended. */
  async function served(read, take = turn) {
    await take();
    let ended = false;
    const reading = read();
    const end = () => (ended = true);
    reading.then(end, end);
    while (!ended) await take().then(() => setImmediate());
    return reading;
  }
  const { market } = fleet.client;
  return {
    ...fleet,
    market,
    newRollup,
    turn,
    served,
    top: (query?, options?) => served(() => market.top(query, options)),
  };
}

/** A ranking's rows as `seller/product units`. */
export const rows = ({ items }) =>
  items.map(({ sellerId, productId, units }) => `${sellerId}/${productId} ${units}`);
