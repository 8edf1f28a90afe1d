import { describe, expect, test } from 'vitest';
import { parseCondition } from '../../../cli/import/values/cells.js';
import { csv, HEADER, read } from './read.js';

const conditions = (...texts: string[]) => texts.map(parseCondition);

describe('orders', () => {
  test('rows join across files, summed by product and dated by the earliest', async () => {
    const { events } = await read({
      a: csv(
        '1,2024-03-02,A,2,1.00',
        '2,2024-03-05,B,1,1.00',
        '1,2024-03-09,A,-1,1.00',
        '1,2024-03-02,A,3,2',
      ),
      b: 'Price;Qty;SKU;Date;Order\n2,00;3;C;2024-03-01;1\n',
    });
    expect(events).toEqual([
      'purchase 1 2024-03-01T00:00 A×5=800 C×3=600',
      'credit 1@2024-03-09 2024-03-09T00:00 A×1=100',
      'purchase 2 2024-03-05T00:00 B×1=100',
    ]);
  });

  test("two sellers may use one id, and blank cells take the order's value", async () => {
    const content = `${HEADER},Shop\n1,2024-03-01,A,1,1,x\n1,,B,1,1,\n1,2024-03-02,C,1,1,y\n1,,D,1,1,\n`;
    const { raw, events } = await read(content, { sellerId: undefined, seller: 'Shop' });
    expect(raw.map(({ sellerId }) => sellerId)).toEqual(['x', 'y']);
    expect(events).toEqual([
      'purchase 1 2024-03-01T00:00 A×1=100 B×1=100',
      'purchase 1 2024-03-02T00:00 C×1=100 D×1=100',
    ]);
  });

  test('an id like 2.0 is kept among ids that are not numbers', async () => {
    const { raw } = await read(csv(...['2', '2.0', '2.1'].map((id) => `${id},2024-03-01,A,1,1`)));
    expect(raw.map(({ orderId }) => orderId)).toEqual(['2', '2.0', '2.1']);
  });

  test('an order that is the same in two files counts once', async () => {
    const [shared, later] = ['1,2024-03-01,A,1,1', '2,2024-03-02,A,1,1'];
    expect(await read({ a: csv(shared, shared), b: csv(shared, shared, later) })).toMatchObject({
      events: ['purchase 1 2024-03-01T00:00 A×2=200', 'purchase 2 2024-03-02T00:00 A×1=100'],
      faults: [2, 3].map((line) => `b, line ${line}: repeats an order that is the same in a`),
    });
  });

  test('so does one whose status changed between the exports', async () => {
    const exported = (status: string) => `${HEADER},Status\n1,2024-03-01,A,1,1,${status}\n`;
    const purchase = 'purchase 1 2024-03-01T00:00 A×1=100';
    const eventsWith = async (status, flags) =>
      (await read({ a: exported('open'), b: exported(status) }, flags)).events;
    const cancelWhere = conditions('Status=void');
    expect(await eventsWith('paid', { cancelWhere })).toEqual([purchase]);
    expect(await eventsWith('paid', { where: conditions('Status=paid') })).toEqual([purchase]);
    expect(await eventsWith('void', { cancelWhere })).toEqual(['cancel 1', purchase]);
  });

  test('so does one that a spreadsheet has saved again', async () => {
    const { events, summary } = await read({
      a: csv('1,2024-03-21 09:00:30,A,2,4.50', '1,2024-03-25,A,-1,4.50'),
      b: csv('1,3/21/2024 9:00,A,2.0,4.5', '1,3/25/2024,A,-1,4.5'),
    });
    expect(events).toEqual([
      'purchase 1 2024-03-21T09:00 A×2=900',
      'credit 1@2024-03-25 2024-03-25T00:00 A×1=450',
    ]);
    expect(summary).not.toContain('Fix those');
  });

  test('of two exports with a product in common, the fuller stands in either sequence', async () => {
    const before = csv('1,2024-03-01,A,1,1', '1,2024-03-01,B,1,1');
    const after = csv('1,2024-03-01,A,1,1', '1,2024-03-01,C,2,1');
    for (const files of [
      { before, after },
      { after, before },
    ]) {
      expect((await read(files)).events).toEqual(['purchase 1 2024-03-01T00:00 A×1=100 C×2=200']);
    }
  });

  test('ids whose rows have different dates are named', async () => {
    const { summary } = await read({
      a: csv(...[4, 5, 6, 7, 8, 9].map((id) => `${id},2024-03-01,A,1,1`)),
      b: csv('7,2024-03-15,B,1,1', '8,2024-03-02,B,1,1', '6,2024-03-20,B,-1,1', '9,2024-02-29 23:00,C,1,1'),
    });
    expect(summary).toContain('different dates in 3 orders ("7", "8", "9")');
  });

  test('the product is in the first of its columns that is not blank', async () => {
    const content = `${HEADER},Title\n1,2024-03-01,,2,1,Scone\n1,,J-1,1,1,Jam\n,,--,1,1,Scone\n`;
    const { events } = await read(content, { product: ['SKU', 'Title'] });
    expect(events).toEqual(['purchase 1 2024-03-01T00:00 Scone×3=300 J-1×1=100']);
  });

  test('numbers that start again each day stop the import, until a flag tells the orders apart', async () => {
    const rows = [
      '7,2024-03-01 18:00,A,1,1',
      ',,B,1,1',
      '8,2024-03-01 18:05,A,1,1',
      '7,2024-03-02 09:00,A,2,1',
      '8,2024-03-02 09:05,A,3,1',
    ];
    const ids = async (flags) =>
      (await read(csv(...rows), flags)).raw.map(({ orderId, lines }) => `${orderId} ${lines.length}`);
    await expect(ids({})).rejects.toThrow(/"7" is on 2024-03-01 and 2024-03-02.*--order-numbers daily/);
    expect(await ids({ orderNumbers: 'daily' })).toEqual([
      '7@2024-03-01 2',
      '7@2024-03-02 1',
      '8@2024-03-01 1',
      '8@2024-03-02 1',
    ]);
    expect(await ids({ orderNumbers: 'unique' })).toEqual(['7 2', '8 1']);
    expect(await ids({ order: ['Date', 'Order'] })).toEqual([
      ...['2024-03-01 18:00:7 2', '2024-03-01 18:05:8 1', '2024-03-02 09:00:7 1', '2024-03-02 09:05:8 1'],
    ]);
  });

  test("--returned refunds units with their share of the row's money", async () => {
    const rows = [
      '1,2024-03-01,A,3,10.00,2',
      '1,2024-03-01,B,1,2.00,0',
      '2,2024-03-01,A,1,4.00,',
      '3,2024-03-01,A,1,4.00,2',
    ];
    const { events, faults } = await read([`${HEADER},Back`, ...rows].join('\n'), {
      returned: 'Back',
      price: undefined,
      total: 'Price',
    });
    expect(events).toEqual([
      'purchase 1 2024-03-01T00:00 A×3=1000 B×1=200',
      'refund 1 2024-03-01T00:00 A×2=667',
      'purchase 2 2024-03-01T00:00 A×1=400',
    ]);
    expect(faults).toEqual([expect.stringMatching(/line 5: column "Back": "2" is not a whole number up to/)]);
  });

  test("an order's attributes come from any of its rows, and hold for its returns", async () => {
    const rows = [
      '1,2024-03-01,A,2,1,,app',
      '1,2024-03-01,B,1,1,DE,web',
      '1,2024-03-09,A,-1,1,,',
      '2,2024-03-01,A,1,1,,',
    ];
    const { raw, faults, summary } = await read(
      [`${HEADER},Land,Via`, ...rows, `3,2024-03-01,A,1,1,${'x'.repeat(65)},`].join('\n'),
      {
        attribute: [
          ['country', 'Land'],
          ['channel', 'Via'],
        ],
      },
    );
    expect(raw.map(({ attributes }) => attributes)).toEqual([
      { country: 'DE', channel: 'app' },
      { country: 'DE', channel: 'web' },
      undefined,
    ]);
    expect(faults).toEqual([expect.stringMatching(/line 6: column "Land".*at most 64 bytes/)]);
    expect(summary).toContain('rows of 1 order ("1") differ in an attribute');
  });

  test('a return has an id even if its order has the longest', async () => {
    const { raw } = await read(csv(...[1, 2].map((day) => `${'x'.repeat(256)},2024-03-0${day},A,-1,1`)));
    expect(new Set(raw.map(({ creditId }) => creditId.slice(0, 256))).size).toBe(2);
  });

  test('a receipt with a negative row keeps its id, and an exchange is named', async () => {
    const sales = ['7,2024-03-01,A,2,10', '7,2024-03-01,DEPOSIT,-1,2', '8,2024-03-01,A,1,1'];
    const { raw, summary } = await read(csv(...sales, '8,2024-03-05,A,-1,1', '8,2024-03-05,B,1,1'));
    expect(raw.flatMap(({ orderId }) => orderId ?? [])).toEqual(['7', '8', '8@2024-03-05']);
    expect(summary).toContain('a dated one was used for 1 order ("8@2024-03-05")');
  });

  test('a row with no product, units or price is skipped and counted', async () => {
    const { events, clean, summary } = await read(csv('1,2024-03-01,,,', '2,2024-03-01,A,1,1'));
    expect([events, clean]).toEqual([['purchase 2 2024-03-01T00:00 A×1=100'], true]);
    expect(summary).toContain('Skipped as a total or note: 1 row');
  });

  test('dollars of several kinds need --currency', async () => {
    const file = csv(
      ...['$10', '$10', 'AU $15', 'C $14', 'MX$200'].map((p, n) => `${n},2024-03-01,A,1,${p}`),
    );
    await expect(read(file)).rejects.toThrow(/"\$" and "AU\$".*--currency/);
    expect((await read(file, { currency: 'USD' })).raw.map(({ orderId }) => orderId)).toEqual(['0', '1']);
  });

  test('a currency is known by its name, and a column of currencies that is not read is named', async () => {
    const rows = ['Euro', 'euros', 'US Dollar', 'Taler'].map(
      (name, n) => `${n},2024-03-01,A,1,1,${name},JPY`,
    );
    const file = [`${HEADER},Currency,Payout currency`, ...rows].join('\n');
    const { raw, faults, summary } = await read(file, { currency: 'EUR' });
    expect(raw.map(({ orderId }) => orderId)).toEqual(['0', '1']);
    expect(faults).toEqual([
      expect.stringContaining('"USD"'),
      expect.stringContaining('--no-currency-column'),
    ]);
    expect(summary.match(/".*" was not read/g)).toEqual(['"Payout currency" was not read']);
  });

  test('a suggested command says what it means to have no quantity or price', async () => {
    await expect(read('Order,Date,SKU,Sold,Paid\n1,2024-03-01,A,3,10\n', {}, {})).rejects.toThrow(
      /Add --quantity COLUMN, or each row counts as one unit.*Add --price COLUMN.*revenue is 0/s,
    );
  });

  test('rows that join the order above are pointed out', async () => {
    const { summary } = await read(csv('1,2024-03-01,A,1,1', ',,B,1,1', ',,Yhteensä,2,2'));
    expect(summary).toContain('2 rows ("a.csv, line 3", "a.csv, line 4") joined the order above');
  });

  test.each([
    ['8.20983E17,2024-03-01,A,1,1', 'is an id that a spreadsheet has rounded'],
    ['8.20983E+17,2024-03-01,A,1,1', 'column "Order": "8.20983E+17" is an id that a spreadsheet has rounded'],
    ['1,2024-03-01,"8,2E+12",1,1', 'column "SKU": "8,2E+12" is an id that a spreadsheet has rounded'],
    [',2024-03-01,A,1,1', 'column "Order" is blank'],
    ['1,2024-03-01,,1,1', 'column "SKU" is blank'],
    ['1,2024-03-01,--,1,1', 'column "SKU": "--" is blank'],
    ['1,2024-03-01,#N/A,1,1', 'is a spreadsheet error'],
    ['1,2024-03-01,B\0,1,1', 'holds a control character'],
    [`1,2024-03-01,${'é'.repeat(400)},1,1`, 'must be at most 256 bytes'],
    ['1,2024-03-01,B,1.5,1', 'column "Qty": "1.5" is not a whole number'],
    ['1,2024-03-01,B,10000001,1', 'is more than 10,000,000 units'],
    ['1,2024-03-01,A,10000000,0', 'takes its order past 10,000,000 units of one product'],
    ['1,2024-03-01,B,1,1e11', 'makes more than 1,000,000,000,000 minor units'],
    ['1,2024-03-01,A,1,1e10', 'takes its order past 1,000,000,000,000 minor units'],
    ['1,2024-03-01,B,1,-5', 'column "Price": "-5" is negative, but the quantity is not'],
    ['1,2024-03-01,B,1', 'column "Price" is blank'],
    ['1,2024-03-01,B,1,4,50', 'has more cells than the header'],
    ['1,2024-03-01,B,1,4,', 'has more cells than the header'],
  ])('a bad row is left out of its order (%#)', async (row, reason) => {
    const { events, faults } = await read(csv('1,2024-03-01,A,1,1', row));
    expect(events).toEqual(['purchase 1 2024-03-01T00:00 A×1=100']);
    expect(faults).toEqual([expect.stringMatching(/^a.csv, line 3: /)]);
    expect(faults[0]).toContain(reason);
  });

  test('the limit of 2,000 lines is on products, not rows', async () => {
    const rows = Array.from({ length: 4000 }, (_, n) => `1,2024-03-01,p${n % 2000},1,1`);
    const { raw, faults } = await read(csv(...rows, '1,2024-03-01,extra,1,1'));
    expect(raw[0].lines.map(({ quantity }) => quantity)).toEqual(Array(2000).fill(2));
    expect(faults).toEqual(['a.csv, line 4002: column "SKU": "extra" takes its order past 2,000 products']);
  });
});

describe('conditions', () => {
  const content = [
    `${HEADER},Status`,
    '1,2024-03-01,POST,1,5,Paid',
    '1,,A,1,1,',
    '1,,gift-10,1,10,',
    '2,2024-03-02,A,2,1,open',
    '2,,B,1,1,',
    '3,2024-03-03,POST,x,5,VOID',
    '3,,A,-1,1,',
  ].join('\n');

  test("a dropped row still gives its order's cells, and a void order is cancelled", async () => {
    const where = conditions('sku!=post|GIFT*', 'Status=paid');
    const { events, faults, summary } = await read(content, {
      where,
      cancelWhere: conditions('Status=void'),
    });
    expect([events, faults]).toEqual([['purchase 1 2024-03-01T00:00 A×1=100', 'cancel 3'], []]);
    expect(summary).toMatch(/5 rows, by --where.*states "Status" once for an order/s);
  });

  test('a blank stays blank in a column that some order states below its first row', async () => {
    const rows = [
      '1,2024-03-01,A,1,1,returned',
      '1,2024-03-01,B,2,1,',
      '2,2024-03-01,B,3,1,',
      '2,2024-03-01,A,1,1,returned',
    ];
    const { events, summary } = await read([`${HEADER},Status`, ...rows].join('\n'), {
      where: conditions('Status!=returned'),
    });
    expect(events).toEqual(['purchase 1 2024-03-01T00:00 B×2=200', 'purchase 2 2024-03-01T00:00 B×3=300']);
    expect(summary).not.toContain('once for an order');
  });

  test('--credit-where makes returns of rows with a positive quantity, even beside --where', async () => {
    const rows = [
      '1,2024-03-01,A,4,5,Sale',
      '1,2024-03-04,A,1,-5,Return',
      '1,2024-03-04,A,2,5,Return',
      '2,2024-03-05,A,1,1,Fee',
    ];
    const flags = { where: conditions('Kind=sale'), creditWhere: conditions('Kind=return') };
    expect(await read([`${HEADER},Kind`, ...rows].join('\n'), flags)).toMatchObject({
      events: ['purchase 1 2024-03-01T00:00 A×4=2000', 'credit 1@2024-03-04 2024-03-04T00:00 A×3=1500'],
      faults: [],
    });
  });

  test('a value that no row has is pointed out', async () => {
    const { summary } = await read(content, { cancelWhere: conditions('Status=canceled', 'Status=void') });
    expect(summary.match(/No row has.*/g)).toEqual(['No row has a value named in "Status=canceled".']);
  });

  test('an order whose status cannot be read is not imported in part', async () => {
    const shifted = `${HEADER},Status\n1,2024-03-01,A,1,4,50,void\n1,2024-03-01,B,1,1,\n`;
    const { events, faults } = await read(shifted, { where: conditions('Status!=void') });
    expect([events, faults.length]).toEqual([[], 2]);
  });
});

describe('a Shopify export', () => {
  const [header, ...rows] = [
    'Name,Financial Status,Total,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Cancelled at,Vendor,Id,Lineitem discount',
    '#1001,paid,30.00,2025-12-06 10:37:33 -0500,2,Tea,6.50,TEA,,x,5001,1.00',
    '#1001,,,2025-12-06 10:37:33 -0500,1,Gift wrap,2.00,,,y,,0.00',
    '#1002,voided,9.00,2025-12-07 09:00:00 -0500,1,Tea,6.50,TEA,2025-12-08 09:00:00 -0500,x,5002,0.00',
    '#1002,,,2025-12-07 09:00:00 -0500,1,Mug,9.00,MUG,,y,,',
  ];
  const content = [header, ...rows].join('\n');

  test('needs no column flags', async () => {
    const { events, raw, faults } = await read(content, {}, {});
    expect([events, faults]).toEqual([
      [
        'purchase #1001 2025-12-06T15:37 TEA×2=1200 Gift wrap×1=200',
        'cancel #1002',
        'purchase #1002 2025-12-07T14:00 TEA×1=650 MUG×1=900',
      ],
      [],
    ]);
    expect(raw[0].lines[0].name).toBe('Tea');
  });

  test('can be keyed by Id and split by vendor', async () => {
    const { raw } = await read(content, { order: 'Id', seller: 'Vendor', sellerId: undefined }, {});
    expect(raw.map(({ type, sellerId, orderId }) => `${type} ${sellerId} ${orderId}`)).toEqual([
      ...['purchase x 5001', 'purchase y 5001'],
      ...['cancel x 5002', 'purchase x 5002', 'cancel y 5002', 'purchase y 5002'],
    ]);
  });

  test("finds an order's status after the rows have been sorted", async () => {
    const sorted = [header, ...rows.toReversed()].join('\n');
    const { events } = await read(sorted, { where: conditions('Financial Status=paid') }, {});
    expect(events).toEqual(['purchase #1001 2025-12-06T15:37 Gift wrap×1=200 TEA×2=1200']);
  });

  describe("with the order's own money", () => {
    const first = (name, status, discount, refunded) =>
      `${name},${status},${discount},${refunded},2024-03-01,`;
    const next = (name) => `${name},,,,2024-03-01,`;
    const exported = (...lines) =>
      [
        'Name,Financial Status,Discount Amount,Refunded Amount,Created at,Lineitem sku,Lineitem quantity,Lineitem price,Lineitem discount,Vendor',
        ...lines,
      ].join('\n');
    const discounted = exported(
      `${first('#1', 'paid', '2.00', '0')}A,1,4.00,1.00,x`,
      `${next('#1')}B,1,3.00,0,y`,
      `${next('#1')}C,1,3.00,0,y`,
      `${first('#2', 'paid', '0.10', '0')}A,1,1.00,0,x`,
      `${next('#2')}B,1,2.00,0,x`,
    );
    const amounts = async (flags) =>
      (await read(discounted, flags, {})).raw.map(({ lines }) => lines.map(({ amount }) => amount));

    test('its discount is spread by value and largest remainder, earlier rows first', async () => {
      expect(await amounts({})).toEqual([
        [266, 267, 267],
        [97, 193],
      ]);
    });

    test('dropped rows and other vendors keep their shares', async () => {
      expect(await amounts({ where: conditions('Lineitem sku!=A') })).toEqual([[267, 267], [193]]);
      expect(await amounts({ seller: 'Vendor', sellerId: undefined })).toEqual([
        [266],
        [267, 267],
        [97, 193],
      ]);
    });

    test.each([
      [undefined, 0],
      [4, 4],
    ])(
      'a refunded, voided or expired order is cancelled, but not for good (%s)',
      async (revision, expected) => {
        const content = exported(
          `${first('#1', 'refunded', '0', '5')}A,1,5,0,x`,
          `${first('#2', 'Voided', '0', '0')}A,1,5,0,x`,
          `${first('#3', 'expired', '0', '0')}A,1,5,0,x`,
        );
        const { raw, summary } = await read(content, { revision }, {});
        expect(raw.filter(({ type }) => type === 'cancel')).toMatchObject(
          ['#1', '#2', '#3'].map((orderId) => ({ orderId, revision: expected })),
        );
        expect(summary).not.toContain('Partial');
      },
    );

    test('what belongs to no product is reported, once an order', async () => {
      const content = exported(
        `${first('#1', 'partially_refunded', '0', '1.50')}A,1,5,0,x`,
        `${next('#1')}B,1,5,0,y`,
        `${first('#2', 'partially_refunded', '8.00', '2.25')}A,1,5,0,x`,
      );
      const { raw, summary } = await read(
        { a: content, b: content },
        { seller: 'Vendor', sellerId: undefined },
        {},
      );
      expect(raw.map(({ lines }) => lines[0].amount)).toEqual([500, 500, 0]);
      expect(summary).toMatch(/Partial refunds.*: 2 orders \("#1", "#2"\), 3\.75 in all/);
      expect(summary).toMatch(/Discounts beyond.*: 1 order \("#2"\), 3\.00 in all/);
    });

    test('a discount that cannot be read is not taken for none', async () => {
      const { faults } = await read(exported(`${first('#1', 'paid', 'ten', '0')}A,1,5,0,x`), {}, {});
      expect(faults).toEqual(['a.csv, line 2: column "Discount Amount": "ten" is not a number']);
    });
  });

  test('gives the country, the channel and the currency, and counts no tip, gift card or test order', async () => {
    const content = [
      'Name,Financial Status,Currency,Discount Amount,Shipping Country,Billing Country,Source,Payment Method,Created at,Lineitem name,Lineitem sku,Lineitem quantity,Lineitem price,Lineitem requires shipping,Lineitem taxable',
      '#1,paid,EUR,1.00,AT,DE,web,Card,2024-03-01,Tip,,1,3.00,false,false',
      '#1,,,,,,,,2024-03-01,Gift Card - 25,,1,25.00,false,false',
      '#1,,,,,,,,2024-03-01,Gift card holder,H,1,4.00,true,true',
      '#2,paid,EUR,0,,DE,pos,Cash,2024-03-01,Tip,NIB,1,2.00,true,true',
      '#3,paid,EUR,0,DE,DE,web,(for testing) Bogus Gateway,2024-03-01,Pen,P,1,2.00,true,true',
      '#4,paid,CHF,0,CH,CH,web,Card,2024-03-01,Pen,P,1,2.00,true,true',
    ].join('\n');
    const { events, raw, faults, summary } = await read(content, {}, {});
    expect(events).toEqual([
      'purchase #1 2024-03-01T00:00 H×1=300',
      'purchase #2 2024-03-01T00:00 NIB×1=200',
    ]);
    expect(raw).toMatchObject([
      { currency: 'EUR', attributes: { country: 'AT', channel: 'web' } },
      { currency: 'EUR', attributes: { country: 'DE', channel: 'pos' } },
    ]);
    expect(faults).toEqual([expect.stringMatching(/line 7: .*"CHF", but its seller counts in EUR/)]);
    expect(summary).toMatch(/a tip: 1 row.*a gift card: 1 row.*a test order: 1 row/s);
  });
});
