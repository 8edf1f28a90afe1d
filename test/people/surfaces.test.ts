import { expect, test } from 'vitest';
import { followJobs } from '../../shared/people/jobs.js';
import { voteJobs } from '../../shared/votes/jobs.js';
import { runCli } from '../support/processes.js';
import { post } from '../votes/site.js';
import { bearer, CREDENTIALS, site } from '../workers/web/site.js';
import { peopleModel } from './model.js';
import { follow, profile } from './network.js';

const EVENTS = [
  profile('a/b', { name: 'Ann Ö', tags: ['tea', 'jam'] }),
  profile('bo', { name: '\u001b[2JBo', tags: ['jam', 'tea'] }),
  profile('di', { name: 'ann ö', tags: ['jam'] }),
  ...[follow('a/b', 'bo'), follow('bo', 'a/b'), follow('a/b', 'cy'), follow('bo', 'cy'), follow('bo', 'di')],
  post('1', { user: 'bo' }),
];
const model = peopleModel(EVENTS);

const READS = [
  { path: '/a%2Fb', args: ['show', 'a/b'], body: model.get('a/b') },
  {
    path: '?name=ANN%20%C3%96&offset=1',
    args: ['named', 'ANN Ö', '--offset', '1'],
    body: model.named('ANN Ö', { offset: 1 }),
  },
  {
    path: '/bo/following?limit=2',
    args: ['following', 'bo', '--limit', '2'],
    body: model.following('bo', { limit: 2 }),
  },
  { path: '/cy/followers', body: model.followers('cy') },
  { path: '/bo/friends', body: model.friends('bo') },
  { path: '/bo/common/a%2Fb', args: ['common', 'bo', 'a/b'], body: model.common('bo', 'a/b') },
  { path: '/a%2Fb/suggestions', body: model.suggestions('a/b') },
  {
    path: '/di/suggestions?via=tags&min=1',
    args: ['suggestions', 'di', '--via', 'tags', '--min', '1'],
    body: model.suggestions('di', { via: 'tags', min: 1 }),
  },
  { path: '/a%2Fb/timeline?page=1', args: ['timeline', 'a/b'], body: model.timeline('a/b') },
  { path: '/nobody', body: { user: 'nobody', name: null, tags: [], following: 0, followers: 0 } },
];

async function filledSite() {
  const fleet = await site(CREDENTIALS, { idle: true });
  for (const jobs of [followJobs, voteJobs]) fleet.work(jobs);
  const sent = await fleet.post(EVENTS, { query: '?wait=true', headers: bearer(CREDENTIALS.API_KEY) });
  expect(sent.statusCode).toBe(200);
  return {
    ...fleet,
    read: (path, key = CREDENTIALS.READ_API_KEY) => fleet.get(`/v1/users${path}`, bearer(key)),
  };
}

test('every route answers a reader, and nobody else', async () => {
  const { read, link } = await filledSite();
  const { token } = await link('bo');
  for (const { path, body } of READS) {
    expect((await read(path)).json(), path).toEqual(body);
    expect((await read(path, 'wrong')).statusCode, path).toBe(401);
    expect((await read(path, token)).statusCode, path).toBe(403);
  }
  for (const [path, field] of [
    ['', 'name'],
    ['/bo/friends?limit=0', 'limit'],
    ['/bo/suggestions?min=many', 'min'],
    ['/bo/timeline?page=0', 'page'],
  ]) {
    const { statusCode, body } = await read(path);
    expect([statusCode, body]).toEqual([400, expect.stringContaining(field)]);
  }
});

test('the command prints the HTTP body, or a table in which names stay text', async () => {
  const { env } = await filledSite();
  const people = async (...args) => (await runCli(['people', ...args], env)).stdout;
  const commands = READS.filter(({ args }) => args);
  const printed = await Promise.all(commands.map(({ args }) => people(...args, '--json')));
  expect(printed.map((text) => JSON.parse(text))).toEqual(commands.map(({ body }) => body));
  expect(await people('friends', 'a/b')).toBe('1 of 1 user\n\nUser  Name\nbo    \ufffd[2JBo\n');
});
