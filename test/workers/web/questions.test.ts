import { expect, test } from 'vitest';
import { closeOldDays } from '../../../shared/rankings/sellers/retention.js';
import { entry, purchase } from '../../rankings/events.js';
import { runCli } from '../../support/processes.js';
import { bearer, CREDENTIALS, site } from './site.js';

const from = (country) => ({ occurredAt: new Date().toISOString(), attributes: { country } });

test('HTTP, the client and the command line give one answer to each question', async () => {
  const { app, get, apply, client, env, link } = await site(CREDENTIALS, { market: true });
  await apply([
    purchase('o1', { A: [1, 100], B: [50, 0] }, from('DE')),
    purchase('o2', { A: [1, 100], B: [1, 0], C: [1, 5] }, from('=FR')),
    purchase('o3', { A: [1, 100] }, from('DE')),
    entry('C', { name: 'Café', categories: ['cups'] }),
  ]);
  const headers = bearer((await link('s')).token);
  const cases = [
    [
      'top?by=orders&min=2&period=24h&compare=year',
      'top s --by orders --min 2 --period 24h --compare year',
      client.top('s', { by: 'orders', min: 2, period: '24h', compare: 'year' }),
    ],
    [
      'top?where=country:DE&where=country:XX&compare=true',
      'top --where country:DE --where country:XX --compare s',
      client.top('s', { where: ['country:DE', 'country:XX'], compare: true }),
    ],
    [
      'movers?group=attribute:country&compare=sofar',
      'movers s --group attribute:country --compare sofar',
      client.movers('s', { group: 'attribute:country', compare: 'sofar' }),
    ],
    ['summary?category=cups', 'summary s --category cups', client.summary('s', { category: 'cups' })],
    [
      'ranks?product=C&inCategories=true',
      'ranks s C --in-categories',
      client.ranks('s', ['C'], { inCategories: true }),
    ],
    ['products/A/together', 'together s A', client.together('s', 'A')],
    ['products?search=AFE', 'products s --search AFE', client.products('s', { search: 'AFE' })],
    ['attributes', 'attributes s', client.attributes('s')],
  ];
  const steady = ({ lagMs, since, previousSince, ...answer }) => answer;
  const answers = await Promise.all(cases.map(async ([, , asked]) => steady(await asked)));
  expect(answers).toMatchObject([
    {
      total: 2,
      items: [
        { productId: 'A', orders: 3, previousRank: null },
        { productId: 'B', orders: 2 },
      ],
    },
    { items: [{ units: 50 }, { units: 2 }] },
    {
      items: [
        { value: 'DE', gain: 52 },
        { value: '=FR', gain: 3 },
      ],
    },
    { orders: 1, revenue: 5 },
    { items: [{ rank: 3, categories: [{ category: 'cups', rank: 1 }] }] },
    { items: [{ productId: 'B', orders: 2 }] },
    { items: [{ productId: 'C' }] },
    {
      attributes: [
        {
          key: 'country',
          values: [
            { value: 'DE', orders: 2 },
            { value: '=FR', orders: 1 },
          ],
        },
      ],
    },
  ]);
  for (const [n, [path, command]] of cases.entries()) {
    expect(steady((await get(`/v1/sellers/s/${path}`, headers)).json()), path).toEqual(answers[n]);
    expect(
      steady(JSON.parse((await runCli([...command.split(' '), '--json'], env)).stdout)),
      command,
    ).toEqual(answers[n]);
  }

  const post = (payload) => app.inject({ method: 'POST', url: '/v1/sellers/s/ranks', headers, payload });
  expect(steady((await post({ product: ['C'], inCategories: true })).json())).toEqual(answers[4]);
  // Callers share a read only if their bodies are the same too.
  const together = await Promise.all(['A', 'B', 'C'].map((id) => post({ product: [id] })));
  expect(together.map((answer) => answer.json().items[0].productId)).toEqual(['A', 'B', 'C']);
  expect((await post({ product: Array(200).fill('x'.repeat(256)) })).json().items).toHaveLength(200);
  expect((await post({ product: ['C'], catgory: 'cups' })).json()).toMatchObject({
    statusCode: 400,
    message: expect.stringContaining('catgory'),
  });
  expect((await get('/v1/sellers/s/top.csv?group=attribute:country&by=orders', headers)).body).toBe(
    "rank,value,orders,units,revenue\n1,DE,2,52,200\n2,'=FR,1,3,105\n",
  );
  expect((await runCli(['together', 's', 'A', '--csv'], env)).stdout).toBe(
    'rank,productId,name,orders,units,revenue\n1,B,,2,51,0\n',
  );
});

test('a period with a closed day says so in JSON, in CSV and on the command line', async () => {
  const { apply, get, store, env } = await site();
  await apply(purchase('o1', { A: 1 }));
  await closeOldDays(store, 1000);
  expect((await get('/v1/sellers/s/top?period=2024')).json()).toMatchObject({
    complete: false,
    incomplete: 'retention',
  });
  expect((await get('/v1/sellers/s/top.csv?period=2024')).headers['ordertally-incomplete']).toBe('retention');
  expect((await runCli(['top', 's', '--period', '2024'], env)).stderr).toContain('retention has closed');
  expect((await runCli(['top', 's'], env)).stderr).toBe('');
});
