import { isDeepStrictEqual } from 'node:util';
import { askBoth, peopleModel } from '../people/model.js';

const WHOLE = { limit: 1000 };

/** Every user's profile, lists and timeline beside the model's, in the form that the other recounts have. */
export async function comparePeople({ people }, events) {
  const model = peopleModel(events);
  const pairs = [];
  for (const user of model.users) {
    const lists = ['following', 'followers', 'friends'].map((list) => [list, user, WHOLE]);
    const reads = [['get', user], ...lists, ['timeline', user]];
    for (const { key, found, expected } of await askBoth(people, model, reads)) {
      const text = JSON.stringify(expected);
      pairs.push({
        key,
        expected: text,
        found: isDeepStrictEqual(found, expected) ? text : JSON.stringify(found),
      });
    }
  }
  return pairs;
}
