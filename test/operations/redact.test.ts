import { expect, test } from 'vitest';
import { redactJobData } from '../../shared/operations/redact.js';
import { QUEUE_NAMES } from '../../shared/queues.js';
import { purchase } from '../rankings/events.js';

const TOKEN = 'f3a9-77c1-e2d0';
const touch = { type: 'session.touch', token: TOKEN, user: 'u1', item: 'i1' };

test.each([
  ['an event', touch],
  ['an array', [purchase('o1', { A: 1 }), touch]],
  ['a nested array', [[touch]]],
  ['an event with no type', { token: TOKEN, item: 'i1' }],
  ['a wrapped event', { payload: touch }],
  ['a misnamed field', { type: 'cart.set', sid: TOKEN }],
  ['a token of the wrong kind', { type: 'session.logout', token: { value: TOKEN } }],
  ['a guest named by the token', { ...touch, user: TOKEN }],
  ['a token as a key', { type: 'cart.set', [TOKEN]: 1 }],
  ['JSON that was cut short', JSON.stringify(touch).slice(0, -9)],
  ['JSON encoded twice', { sellerId: 's', body: JSON.stringify(touch) }],
  ['a query string', `sellerId=s&token=${TOKEN}`],
  ['a link', { type: 'article.post', link: `https://example.com/?access_token=${TOKEN}` }],
  ['JSON in a name', { type: 'purchase', lines: [{ name: JSON.stringify(touch) }] }],
  ['a note', { type: 'purchase', note: `token: ${TOKEN}` }],
  ...['apiKey', 'api_key', 'X-API-Key', 'accessKeyId', 'private_key', 'passwd', 'auth'].map((name) => [
    `a field called ${name}`,
    { type: 'purchase', more: { [name]: TOKEN } },
  ]),
  ['a link with a key', { type: 'article.post', link: `https://example.com/?a=1&api_key=${TOKEN}` }],
  ['a link with a password', { type: 'article.post', link: `https://me:${TOKEN}@example.com/` }],
  ['a key in JSON that was cut short', `{"sellerId":"s","apiKey":"${TOKEN}`],
  ['a bare token', TOKEN],
  ['bare tokens', [TOKEN, TOKEN]],
])('hides the token of %s on every queue', (_, data) => {
  for (const queue of QUEUE_NAMES) expect(JSON.stringify(redactJobData(queue, data))).not.toContain(TOKEN);
});

test('keeps what an operator needs, and leaves its argument alone', () => {
  const order = purchase('o1', { A: [1, 299] });
  expect(redactJobData('purchase', [order])).toEqual([order]);
  expect(redactJobData('purchase', '{"sellerId":"s","ord')).toBe('{"sellerId":"s","ord');
  expect(redactJobData('session', touch)).toEqual({ ...touch, token: '[hidden]' });
  expect(touch.token).toBe(TOKEN);
});

test.each([
  ['purchase', { type: 'purchase', lines: [{ productId: 'token=5', name: 'Gift token: £10' }] }],
  ['vote', { type: 'article.post', title: 'The "token": a history', groups: ['token: all'] }],
  ['purchase', { type: 'purchase', author: 'ann', lines: [{ name: 'Secret: the API key ring' }] }],
  ['session', { type: 'cart.set', item: 'Gift token: £10' }],
])("people's words about tokens are shown on %s", (queue, event) => {
  expect(redactJobData(queue, event)).toEqual(event);
});

test('bears data nested deeper than the stack', () => {
  const deep = JSON.parse(`${'['.repeat(100_000)}${']'.repeat(100_000)}`);
  expect(JSON.stringify(redactJobData('purchase', deep))).toContain('[hidden]');
});
