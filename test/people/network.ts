import { followJobs } from '../../shared/people/jobs.js';
import { voteJobs } from '../../shared/votes/jobs.js';
import { testFleet } from '../support/fleet.js';

const START = Date.now() - 86_400_000;
const at = (afterMs) => new Date(START + afterMs).toISOString();

export const follow = (user, target, afterMs = 0) => ({
  type: 'follow',
  user,
  target,
  occurredAt: at(afterMs),
});
export const unfollow = (...args) => ({ ...follow(...args), type: 'unfollow' });
export const profile = (user, fields, afterMs = 0) => ({
  type: 'user.set',
  user,
  ...fields,
  occurredAt: at(afterMs),
});
export const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
export const usersOf = ({ items }) => items.map(({ user }) => user);

/** A fleet with a follow worker and a vote worker running. */
export async function network(target = 'standalone', settings = {}) {
  const fleet = await testFleet(target, settings);
  for (const jobs of [followJobs, voteJobs]) fleet.work(jobs);
  return {
    ...fleet,
    people: fleet.client.people,
    key: (name) => fleet.store.keyspace.group('people') + name,
  };
}
