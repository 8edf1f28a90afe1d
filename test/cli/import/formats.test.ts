import { randomBytes } from 'node:crypto';
import { truncateSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Allowance, openSource } from '../../../cli/import/files/source.js';
import { workbook, writeFiles } from './files.js';
import { csv, HEADER, read } from './read.js';

const ROWS = [
  '1001,2024-03-01 09:00,A,2,4.50',
  '1001,2024-03-01 09:00,007,1,12.00',
  '1002,2024-03-02,A,1,4.50',
];
const CLEAN = csv(...ROWS);
const EVENTS = [
  'purchase 1001 2024-03-01T09:00 A×2=900 007×1=1200',
  'purchase 1002 2024-03-02T00:00 A×1=450',
];
const utf16 = (text: string) => Buffer.from(text, 'utf16le');

describe('text files', () => {
  test.each(
    Object.entries({
      clean: CLEAN,
      semicolons: CLEAN.replaceAll(',', ';').replaceAll('.', ','),
      tabs: CLEAN.replaceAll(',', '\t'),
      'a byte-order mark': `\uFEFF${CLEAN}`,
      'UTF-16 with its mark': utf16(`\uFEFF${CLEAN}`),
      gzip: gzipSync(CLEAN),
      'Windows line ends': CLEAN.replaceAll('\n', '\r\n'),
      'old Mac line ends': CLEAN.replaceAll('\n', '\r'),
      'mixed line ends, and none at the end': CLEAN.replace('\n', '\r\n').trim(),
      'blank rows': `\n${CLEAN.replaceAll('\n', '\n  \n,,,,\n')}`,
      'a title': `sep=,\n"Orders; March\nFrom,2024-03-01,to,2024-03-31,by,day,all\n\n${CLEAN}`,
      'a labelled totals row': `${CLEAN}Total,,,4,21.00\n`,
      'a totals label under the products': `${CLEAN},,合计：,4,21.00\n`,
      "a pivot table's totals row": `${CLEAN},,Gesamtergebnis,4,21.00\n`,
      'a totals label of two words': `${CLEAN},,Total Qty,4,21.00\n`,
      subtotals: csv(ROWS[0], ROWS[1], '1001 Total,,,3,16.50', ROWS[2]),
      'a bare totals row': `${CLEAN},,,4,21.00\n`,
      'a footer': `${CLEAN}\n3,line(s) exported,by shop\nExported on 2024-03-05 by: admin\n`,
      'a row that describes the columns': csv(
        'The id.,When it was placed.,The code.,Units sold.,Price of 1 unit.',
        ...ROWS,
      ),
      'a row that sums up its order': csv('1001,2024-03-01 09:00,,3,21.00', ...ROWS),
      'a row that only opens its order': csv(
        '1001,2024-03-01 09:00,,,',
        ',,A,2,4.50',
        ',,007,1,12.00',
        ROWS[2],
      ),
      'a repeated header': csv(ROWS[0], HEADER, ...ROWS.slice(1)),
      'another case and padding': CLEAN.replace(HEADER, ' ORDER ,date\u00a0,ｓｋｕ,qty,price'),
      'quotes and padding': CLEAN.replace(/[^,\n]+/g, ' "$&" '),
      'a delimiter after each row': csv(...ROWS.map((row) => `${row},`)),
      'guarded ids': CLEAN.replace('007', '="007"').replace('1002', "'1002"),
      'ids from a data frame': CLEAN.replace(/^100\d/gm, '$&.0'),
      'ids with thousands commas': CLEAN.replace(/^1(00\d)/gm, '"1,$1"'),
      'a note of two lines that starts with a quote': `${HEADER},Note\n${ROWS.join(',"""Enjoy,\nMum"" on the card"\n')},\n`,
      'a note of several lines with many commas': `${HEADER},Note\n${ROWS.join(',"For\nAl, Bo, Cy, Di, Ed, Flo"\n')},\n`,
      'merged order cells': csv(ROWS[0], ',,007,1,12.00', ROWS[2]),
    }),
  )('%s', async (_name, content) => {
    expect(await read(content)).toMatchObject({ events: EVENTS, faults: [] });
  });

  test.each([
    ['gbk', Buffer.from('c9ccc6b7', 'hex'), '商品'],
    ['windows-1252', Buffer.from('e980', 'hex'), 'é€'],
  ])('%s is read when named, and refused otherwise', async (encoding, bytes, text) => {
    const parts = ['Order,Date,', bytes, ',Qty,Price\n1,2024-03-01,', bytes, ',1,2\n'];
    const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
    const { events } = await read(content, { encoding, product: [text] });
    expect(events).toEqual([`purchase 1 2024-03-01T00:00 ${text}×1=200`]);
    await expect(read(content)).rejects.toThrow(/not valid utf-8.*--encoding/);
  });

  test('UTF-16 with no mark needs the flag', async () => {
    expect((await read(utf16(CLEAN), { encoding: 'utf-16le' })).events).toEqual(EVENTS);
    await expect(read(utf16(CLEAN))).rejects.toThrow('--encoding');
  });

  test('inch marks and line breaks stay in their cells, and lines are still counted', async () => {
    const content = csv(
      '1,2024-03-01,Pot 8" wide,1,2',
      '2,2024-03-01,"two\r\nlines",1,2',
      '3,2024-03-01,A,x,2',
    );
    const { raw, faults } = await read(`Title\n${content}`);
    expect(raw.map(({ lines }) => lines[0].productId)).toEqual(['Pot 8" wide', 'two\r\nlines']);
    expect(faults).toEqual(['a.csv, line 6: column "Qty": "x" is not a number']);
  });

  test.each(['\t', ','])(
    'rows between two stray quotes stop the import, and --no-quotes reads them (%#)',
    async (delimiter) => {
      const rows = ['1,2024-03-01,"Star jug,1,2', '2,2024-03-02,Bowl,3,2', '3,2024-03-03,Tray 9",1,2'];
      const file = (...some) => csv(...some).replaceAll(',', delimiter);
      for (const some of [rows, [rows[0], rows[2]], rows.slice(0, 2)]) {
        await expect(read(file(...some))).rejects.toThrow(/line 2: .*--no-quotes/);
      }
      expect((await read(file(...rows), { quotes: false })).events).toEqual([
        'purchase 1 2024-03-01T00:00 "Star jug×1=200',
        'purchase 2 2024-03-02T00:00 Bowl×3=600',
        'purchase 3 2024-03-03T00:00 Tray 9"×1=200',
      ]);
    },
  );

  test.each([
    [csv(ROWS[0], '2,2024-03-01,"Mug,1,2', ROWS[2]), 'line 3: a quote is never closed'],
    [csv(ROWS[0], '2,2024-03-01,"Mug,1,2', '3,2024-03-01,"Tea",1,2'), 'line 3: a quote is never closed'],
    ['Title\nOrder,Date,Item,Qty,Price\n', /"SKU" \(--product\).*Order.*Date.*Item.*Qty.*Price/s],
    [csv(ROWS[0], '2,2024-03-01,"Mug,1,2', '"3",2024-03-01,Tea,1,2'), 'line 3: a quote is never closed'],
    [`${HEADER},Qty\n`, '2 columns "Qty" (--quantity); name the first as "Qty#1" or the second as "Qty#2"'],
    ['', 'is empty'],
    ['\n \n', 'is empty'],
    [gzipSync(CLEAN).subarray(0, 50), 'damaged gzip'],
    [Buffer.from('d0cf11e0a1b11ae1', 'hex'), 'save it as .xlsx or CSV'],
    [zipSync({ 'a.csv': Buffer.from(CLEAN) }), 'no .xlsx workbook'],
    [workbook({ Orders: [] }).subarray(0, 200), 'damaged workbook'],
  ])('a broken file stops the import (%#)', async (content, message) => {
    await expect(read(content)).rejects.toThrow(message);
  });

  test('a file of many pieces keeps its rows, their order and their line numbers', async () => {
    // About 15 pieces of 64 kB, more than the parser's thread is sent ahead.
    const rows = Array.from(
      { length: 1000 },
      (_, n) => `${n},2024-03-01,"Tasse é\n${n}",1,2,${'é'.repeat(480)}`,
    );
    const file = (...more) => [`${HEADER},Note`, ...rows, ...more].join('\n');
    const { raw } = await read(file());
    expect(raw.map(({ lines }) => lines[0].productId)).toEqual(rows.map((_, n) => `Tasse é\n${n}`));
    await expect(read(file('x,2024-03-01,"Mug,1,2'))).rejects.toThrow('line 2002: a quote is never');
  });
});

describe('columns', () => {
  test('one of two with the same heading is named by its number', async () => {
    const content = `${HEADER},Qty\n1,2024-03-01,A,4,1,2\n`;
    expect((await read(content, { quantity: 'Qty#1' })).events).toEqual([
      'purchase 1 2024-03-01T00:00 A×4=400',
    ]);
    expect((await read(content, { quantity: 'qty#2' })).events).toEqual([
      'purchase 1 2024-03-01T00:00 A×2=200',
    ]);
    await expect(read(content, { quantity: 'Qty#3' })).rejects.toThrow('no column "Qty#3"');
  });

  test('without flags, they are listed with samples, and a command is suggested', async () => {
    const content = [
      'Ventas,de,marzo,a,b,c,d,e,f,g',
      '# de venta,Fecha de venta,Estado,Unidades,SKU,# de publicación,Precio (MXN),Unidades',
      '77,5 de marzo de 2024,Entregado,2,,MLM1,9.50,',
    ].join('\n');
    const { message } = await read(content, { sellerId: undefined }, {}).catch((error) => error);
    expect(message).toMatch(/needs --order, and needs --product, and needs --time, and needs --seller-id/);
    expect(message).toMatch(/\nFecha de venta +"5 de marzo de 2024"\n.*\nUnidades#1 +"2"\n/);
    expect(message).toContain(
      "ordertally import a.csv --seller-id my-shop --order '# de venta' --time 'Fecha de venta' --product SKU --product '# de publicación' --quantity 'Unidades#1' --price 'Precio (MXN)' --cancel-where 'Estado=",
    );
  });

  test('a heading that is not known is not guessed', async () => {
    await expect(read('Ref,Date,SKU\n1,2024-03-01,A\n', {}, {})).rejects.toThrow(
      /replace COLUMN.*--order COLUMN --time Date/s,
    );
  });
});

describe('workbooks', () => {
  const header = HEADER.split(',');
  const first = [1001, { day: 45352.375 }, 'A', 2, 4.5];
  const rows = [first, [null, null, '007', 1, '12,00'], [1002, 45353, 'A', 1, 4.5], ['Total', null, null, 4]];

  test('the sheet with the columns is read, with its numbers and dates', async () => {
    const content = workbook({ Notes: [['Read me']], Orders: [['March'], [], header, ...rows] });
    expect(await read(content)).toMatchObject({ events: EVENTS, faults: [] });
  });

  test('several sheets of orders must be named', async () => {
    const content = workbook({ One: [header, ...rows.slice(0, 2)], Two: [header, rows[2]] });
    await expect(read(content)).rejects.toThrow(/"One", "Two".*--sheet/);
    expect((await read(content, { sheet: ['one', 'Two'] })).events).toEqual(EVENTS);
    await expect(read(content, { sheet: ['Three'] })).rejects.toThrow('Its sheets are "One", "Two"');
  });

  test.each(
    Object.entries({
      'an element for each cell of a row': (cells, row) =>
        cells
          .map((text, at) => `<row r="${row}"><c r="${'ABCDE'[at]}${row}" t="str"><v>${text}</v></c></row>`)
          .join(''),
      'no addresses': (cells) =>
        `<row>${cells.map((text) => `<c t="str"><v>${text}</v></c>`).join('')}</row>`,
    }),
  )('a sheet with %s is read', async (_name, rowXml) => {
    const xml = [HEADER, ...ROWS].map((row, index) => rowXml(row.split(','), index + 1)).join('');
    expect(await read(workbook({ Orders: xml }))).toMatchObject({ events: EVENTS, faults: [] });
  });

  test('a chart on a sheet of its own is passed over', async () => {
    const content = workbook({ Trend: [], Orders: [header, ...rows] }, { chart: 'Trend' });
    expect((await read(content)).events).toEqual(EVENTS);
  });

  test("a date stored as ISO text is read whatever the machine's zone", async () => {
    vi.stubEnv('TZ', 'America/New_York');
    onTestFinished(() => void vi.unstubAllEnvs());
    const content = workbook({ Orders: [header, [1, { iso: '2024-03-10T02:30:00' }, 'A', 1, 1]] });
    expect((await read(content)).events).toEqual(['purchase 1 2024-03-10T02:30 A×1=100']);
  });

  test.each(['1', 'true'])(
    'days count from 1904 if date1904 is %s, formatted as dates or not',
    async (date1904) => {
      const lines = [
        [1, { day: 43890.375 }, 'A', 1, 1],
        [2, 43890.375, 'A', 1, 1],
      ];
      const { raw } = await read(workbook({ Orders: [header, ...lines] }, { date1904 }));
      expect(raw.map(({ occurredAt }) => occurredAt)).toEqual(Array(2).fill('2024-03-01T09:00:00.000Z'));
    },
  );

  test('binary noise is ignored, and ids that were rounded or made dates are refused', async () => {
    const at = { day: 45352 + 1 / 3 };
    const lines = [
      [1, at, 'A', 1, 1.005 - 2e-16],
      [8.20983e17, at, 'A', 1, 1],
      [2, at, { day: 45293 }, 1, 1],
    ];
    const { events, faults } = await read(workbook({ Orders: [header, ...lines] }));
    expect(events).toEqual(['purchase 1 2024-03-01T08:00 A×1=101']);
    expect(faults).toEqual([
      expect.stringMatching(/line 3.*rounded/),
      expect.stringMatching(/line 4.*a date/),
    ]);
  });
});

describe('limits', () => {
  const LIMIT = 'takes the import past its limits';

  test('lines are counted over all files before any is parsed', async () => {
    const half = `"${'x\n'.repeat(1_000_001)}`;
    await expect(read({ a: half, b: gzipSync(half) })).rejects.toThrow(`b ${LIMIT}`);
  });

  test('a row is refused by its length, even if its cells are empty', async () => {
    await expect(read(csv(','.repeat(2e6)))).rejects.toThrow('a row longer than 1 MB');
  });

  test('a large file is refused by its size, and gzip by what it unpacks to', async () => {
    const [plain, packed] = writeFiles({
      plain: '',
      packed: gzipSync(Buffer.alloc(2e6, `${'x'.repeat(999)}\n`)),
    });
    truncateSync(plain, 501e6);
    await expect(openSource(plain, new Allowance())).rejects.toThrow(LIMIT);
    const allowance = new Allowance();
    allowance.take('earlier files', 497e6, 0);
    expect((await openSource(packed, allowance)).size).toBe(2e6);
    await expect(openSource(packed, allowance)).rejects.toThrow(LIMIT);
  });

  test('a workbook is refused by its unpacked size, and by its extent', async () => {
    const large = Buffer.from(workbook({ Orders: [[randomBytes(150_000).toString('hex')]] }));
    // The unpacked size of the last entry in the archive's index.
    large.writeUInt32LE(51e6, large.lastIndexOf('PK\x01\x02') + 24);
    await expect(read(large)).rejects.toThrow(/more than 50 MB.*Save it as CSV/);
    const stray = workbook({ Orders: '<row r="900000"><c r="XFD900000"><v>1</v></c></row>' });
    await expect(read(stray)).rejects.toThrow('stray value');
  });
});
