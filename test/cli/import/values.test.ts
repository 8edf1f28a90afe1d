import fc from 'fast-check';
import { Temporal } from 'temporal-polyfill';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { parseCondition } from '../../../cli/import/values/cells.js';
import { instantOf, parseDateFormat } from '../../../cli/import/values/dates.js';
import { workbook } from './files.js';
import { csv, HEADER, read } from './read.js';

const withPrices = (prices: string[]) => csv(...prices.map((price, n) => `${n},2024-03-01,A,1,"${price}"`));
const withTimes = (times: string[]) => csv(...times.map((time, n) => `${n},"${time}",A,1,1`));
const amounts = async (prices, flags?) =>
  (await read(withPrices(prices), flags)).raw.map((e) => e.lines[0].amount);
const instants = async (times, flags?) => (await read(withTimes(times), flags)).raw.map((e) => e.occurredAt);
const utc = (text: string) => new Date(`${text}Z`).toISOString();

describe('numbers', () => {
  test.each([
    ['261,96', 26196],
    ['1.234,50', 123450],
    ['1\u00a0234,5', 123450],
    ["CHF 1'234.50", 123450],
    ['₹1,099.00', 109900],
    ['1,09,900.00', 10990000],
    ['1,234,567', 123456700],
    ['R$ 4,50', 450],
    ['4,50 €', 450],
    ['Rs. 40', 4000],
    ['Rs. 40/-', 4000],
    ['12,- €', 1200],
    ['Fr. 12.–', 1200],
    [' -   € ', 0],
    ['$ -', 0],
    ['４．５０元', 450],
    ['1.299E+03', 129900],
    ['0.145', 15],
    ['.5', 50],
    ['AU $7.25', 725],
    ['C $1,007.25', 100725],
    ['US$ 7.25', 725],
    ['$7.25 USD', 725],
    ['R 7,25', 725],
    ['R7.25', 725],
    ['S/ 7.25', 725],
    ['S/. 7.25', 725],
    ['KSh 725', 72500],
  ])('%s is %i minor units', async (price, amount) => {
    expect(await amounts([price], { decimals: 2 })).toEqual([amount]);
  });

  test.each([
    'n/a',
    'NaN',
    'inf',
    '#DIV/0!',
    'about 4',
    '4k',
    '4 M €',
    '4 L',
    '50¢',
    '5%',
    '1½',
    '4²',
    '1.2.3',
    '1,23.4',
    '0x10',
    '-',
    '--1',
    '$',
  ])('%s is no number', async (price) => {
    const { events, faults } = await read(withPrices([price]));
    expect([events, faults]).toEqual([[], [`a.csv, line 2: column "Price": "${price}" is not a number`]]);
  });

  test.each(['-3', '(3)', '3-', '−3', '-3.0', '-3 pcs', '-3 Stück', '-3 Nos', "'-3"])(
    'a quantity of %s is a credit',
    async (quantity) => {
      const { events } = await read(
        csv(...['2', '-$2.00', '($2)'].map((price) => `1,2024-03-01,A,${quantity},${price}`)),
      );
      expect(events).toEqual(['credit 1@2024-03-01 2024-03-01T00:00 A×9=1800']);
    },
  );

  test("a row's total is rounded once, half away from zero", async () => {
    const content = csv('1,2024-03-01,A,1,1.005', '1,2024-03-01,B,3,0.335', '2,2024-03-01,A,-1,1.005');
    expect((await read(content)).events.map((event) => event.slice(event.indexOf('A')))).toEqual([
      'A×1=101 B×3=101',
      'A×1=101',
    ]);
    expect(await amounts(['2.5', '1200'], { decimals: 0 })).toEqual([3, 1200]);
  });

  test('--total is per row, and a row is one unit without --quantity', async () => {
    const content = csv('1,2024-03-01,A,6.0,9.00');
    expect((await read(content, { price: undefined, total: 'Price' })).events[0]).toMatch('A×6=900');
    expect((await read(content, { quantity: undefined })).events[0]).toMatch('A×1=900');
  });

  test('a fractional quantity is one unit with its money, under the flag that its message names', async () => {
    const content = csv(
      '1,2024-03-01,HAM,0.25,18.00',
      '1,2024-03-01,HAM,2.5,18.00',
      '1,2024-03-01,EGG,6,0.50',
      '2,2024-03-02,HAM,-0.25,18.00',
    );
    expect((await read(content)).faults).toEqual(Array(3).fill(expect.stringContaining('--by-weight')));
    expect((await read(content, { byWeight: true })).events).toEqual([
      'purchase 1 2024-03-01T00:00 HAM×2=4950 EGG×6=300',
      'credit 2@2024-03-02 2024-03-02T00:00 HAM×1=450',
    ]);
  });

  test('a row with no units needs no price', async () => {
    const { events, faults } = await read(csv('1,2024-03-01,A,0,'));
    expect([events, faults]).toEqual([['purchase 1 2024-03-01T00:00 A×0=0'], []]);
  });

  test('the decimal mark is settled by any row, or by the flag', async () => {
    expect(await amounts(['1,099', '4.50'])).toEqual([109900, 450]);
    expect(await amounts(['1,099', '4,50'])).toEqual([110, 450]);
    expect(await amounts(['1.099'], { decimalMark: ',' })).toEqual([109900]);
    await expect(amounts(['3', '1,099'])).rejects.toThrow(/"1,099" on line 3.*--decimal-mark/);
    await expect(amounts(['4.50', '4,50'])).rejects.toThrow(
      /line 2 and "4,50" on line 3 disagree.*--decimal-mark/,
    );
    const { faults } = await read(withPrices(['4.50', '4,50']), { decimalMark: '.' });
    expect(faults).toEqual([expect.stringContaining(`"4,50" is not a number with the decimal mark '.'`)]);
  });
});

describe('currencies', () => {
  test.each([
    ['USD', ['$1', 'US$ 1', '1 USD', '1'], ['€1', '£1', 'R$ 1', 'AU $1', '$1 CAD', '1 zł']],
    ['CAD', ['$1', 'C $1', 'CA$1'], ['US $1', '-1 €']],
    ['CNY', ['￥1', '1元', 'RMB 1'], ['1円', '$1']],
    ['INR', ['₹1', 'Rs. 1'], ['Rp 1']],
    ['PHP', ['₱1', 'P1'], ['RM1']],
  ])('under --currency %s, a row that names another is rejected', async (currency, own, others) => {
    const { raw, faults } = await read(withPrices([...others, ...own]), { currency });
    expect(raw.map((event) => event.currency)).toEqual(own.map(() => currency));
    expect(faults).toEqual(
      others.map(() => expect.stringMatching(`names the currency .* counts in ${currency}`)),
    );
  });

  test('with no currency known, the commonest sign counts and labels nothing', async () => {
    const { raw, faults } = await read(withPrices(['£3', '$1', '$2']));
    expect(raw.map(({ currency, lines }) => [currency, lines[0].amount])).toEqual([
      [undefined, 100],
      [undefined, 200],
    ]);
    expect(faults).toEqual([expect.stringContaining('line 2: column "Price": "£3" names the currency "£"')]);
  });

  test("a column of currencies gives a new seller that of most of its orders, with that one's decimals", async () => {
    const rows = [
      '1,2024-03-01,A,1,9,EUR',
      '1,,B,1,9,',
      '2,2024-03-01,A,1,700,jpy',
      '3,2024-03-01,A,1,800,JPY',
    ];
    const counted = async (heading, flags?) =>
      (await read([`${HEADER},${heading}`, ...rows].join('\n'), flags)).raw.map(
        ({ currency, lines }) => `${lines[0].amount} ${currency}`,
      );
    expect(await counted('Currency')).toEqual(['700 JPY', '800 JPY']);
    expect(await counted('Paid in', { currencyColumn: 'Paid in' })).toEqual(['700 JPY', '800 JPY']);
    expect(await counted('Currency', { where: [parseCondition('Currency=EUR')] })).toEqual(['900 EUR']);
    expect(await counted('Currency', { currencyColumn: false })).toHaveLength(3);
  });
});

describe('times', () => {
  test.each([
    ['2025-12-06T10:37:33.25+01:00', '2025-12-06T09:37:33.250'],
    ['2025-12-06 10:37:33 -0500', '2025-12-06T15:37:33'],
    ['2025-12-06 10:37:33+05:30', '2025-12-06T05:07:33'],
    ['2025-12-06 10:37:33 UTC', '2025-12-06T10:37:33'],
    ['2017/1/1 1:33', '2017-01-01T01:33'],
    ['2017年1月2日 下午1:33', '2017-01-02T13:33'],
    ['28.11.2019 10:05 Uhr', '2019-11-28T10:05'],
    ['28-11-2019 10.30', '2019-11-28T10:30'],
    ['28-11-2019 1.30.15 PM', '2019-11-28T13:30:15'],
    ['Mon Mar 03 2025 14:05:00 GMT+0100 (Central European Standard Time)', '2025-03-03T13:05'],
    ['28.11.2019', '2019-11-28T00:00'],
    ['12/13/2010 12:26 AM', '2010-12-13T00:26'],
    ['12/13/10, 8:26\u202fPM', '2010-12-13T20:26'],
    ['05/05/2020', '2020-05-05T00:00'],
    ['Sat, 6 Dec 2025 10:37:33 GMT', '2025-12-06T10:37:33'],
    ['Sept 6th, 2025 8:26:00 PM PDT', '2025-09-07T03:26'],
    ['Dec-06-25', '2025-12-06T00:00'],
    ['3 ago 2025 4:05:09 p. m. GMT-6', '2025-08-03T22:05:09'],
    ['mar, 9 de diciembre de 2025 21:15 hs.', '2025-12-09T21:15'],
    ['qua., 1º de out. de 2025 às 08:30', '2025-10-01T08:30'],
    ['1er août 2025 à 9h05', '2025-08-01T09:05'],
    ['2 juil. 2025 10:00:00 UTC', '2025-07-02T10:00'],
    ['4. März 2025 um 10:05', '2025-03-04T10:05'],
    ['04. Mrz 25', '2025-03-04T00:00'],
    ['5 giu 2025', '2025-06-05T00:00'],
    ['5 mrt. 2025', '2025-03-05T00:00'],
    ['5 października 2025', '2025-10-05T00:00'],
    ['5 ŞUBAT 2025', '2025-02-05T00:00'],
    ['5 Agustus 2025 07:00', '2025-08-05T07:00'],
    ['5 мая 2025 г., 07:00', '2025-05-05T07:00'],
    ['25 thg 1, 2025', '2025-01-25T00:00'],
    ['2025. 1. 2. 오후 1:33', '2025-01-02T13:33'],
    ['06-DEC-25', '2025-12-06T00:00'],
    ['20251206', '2025-12-06T00:00'],
    ['20251206103733', '2025-12-06T10:37:33'],
    ['45352,375', '2024-03-01T09:00'],
    ['1709283600', '2024-03-01T09:00'],
    ['1709283600000', '2024-03-01T09:00'],
  ])('%s is %s', async (time, expected) => {
    expect(await instants([time])).toEqual([utc(expected)]);
  });

  test.each([
    ['2024-02-30', 'is not a date'],
    ['2024-03-01 25:00', 'is not a date'],
    ['2024-03-01 10:00 CST', 'is not a date'],
    ['13/13/2024', 'is not a date'],
    ['2024', 'is not a date'],
    ['5 jui 2024', 'is not a date'],
    ['before 5 May 2024', 'is not a date'],
    ['1899-12-30', 'is too early'],
    ['2999-01-01', 'is more than a day ahead'],
  ])('%s %s', async (time, reason) => {
    const { events, faults } = await read(withTimes([time]));
    expect([events, faults]).toEqual([[], [expect.stringContaining(`column "Date": "${time}" ${reason}`)]]);
  });

  test.each([
    ['Mon, 9 Sept, 2024, 11:15 pm IST', 'Asia/Kolkata', '2024-09-09T17:45'],
    ['2024-07-01 09:00 IST', 'Europe/Dublin', '2024-07-01T08:00'],
    ['2024-07-01 09:00 BST', 'Europe/London', '2024-07-01T08:00'],
    ['Jan 5, 2024 9:00:00 AM MST', 'America/Denver', '2024-01-05T16:00'],
    ['2024-01-05 09:00 CST', 'Asia/Shanghai', '2024-01-05T01:00'],
    ['2024-01-05 19:00 AEDT', 'Australia/Sydney', '2024-01-05T08:00'],
    ['2024-01-05 19:00 AMT', 'Asia/Yerevan', '2024-01-05T15:00'],
  ])('%s is read in --time-zone %s, and not without it', async (time, timeZone, expected) => {
    expect(await instants([time], { timeZone })).toEqual([utc(expected)]);
    const { events, faults } = await read(withTimes([time]));
    expect([events, faults]).toEqual([
      [],
      [expect.stringContaining(`--time-zone, which says what ${time.split(' ').at(-1)} stands for`)],
    ]);
  });

  test('day against month is settled by any row of the same file', async () => {
    expect((await instants(['08.11.2019', '13.11.2019']))[0]).toBe(utc('2019-11-08T00:00'));
    expect((await instants(['12/1/2010 8:26', '12/13/2010']))[0]).toBe(utc('2010-12-01T08:26'));
    await expect(instants(['12/1/2010 8:26'])).rejects.toThrow(
      /line 2.*--date-format dmy or --date-format mdy/,
    );
    await expect(instants(['13/1/2010', '1/13/2010'])).rejects.toThrow(/disagree.*--date-format/);
    await expect(instants(['24/12/06'])).rejects.toThrow('--date-format dmy or --date-format ymd');
    const files = { a: withTimes(['13/1/2010']), b: withTimes(['2/1/2010']) };
    await expect(read(files)).rejects.toThrow('b does not settle');
  });

  test.each([
    ['dmy', '01/02/2024 13:05'],
    ['ymd', '24/02/01 13:05'],
    ['MM/DD/YYYY', '2/1/2024 1:05 PM'],
    ['dd/mm/yyyy hh:mm', '01/02/24 13:05'],
    ['%d.%m.%Y %H.%M', '01.02.2024 13.05'],
    ['HH:mm dd.MM.yyyy', '13:05 01.02.2024'],
    ['ddMMyyyy HHmm xx', '01022024 1405 +0100'],
  ])('--date-format %s reads %s', async (format, time) => {
    expect(await instants([time], { dateFormat: parseDateFormat(format) })).toEqual([
      utc('2024-02-01T13:05'),
    ]);
  });

  test('a date and a time of day may be in two columns', async () => {
    const header = ['Order', 'Date', 'SKU', 'Qty', 'Price', 'Time'];
    const text = `${header}\n1,2024-03-01,A,1,1,6:00 PM\n`;
    for (const content of [
      text,
      workbook({ Orders: [header, [1, { day: 45352 }, 'A', 1, 1, { day: 0.75 }]] }),
    ]) {
      expect((await read(content, { time: ['Date', 'Time'] })).events).toEqual([
        'purchase 1 2024-03-01T18:00 A×1=100',
      ]);
    }
  });

  test.each(['european', 'HH:mm', 'dd/MM/yyyy qq'])('--date-format %s is refused', (format) => {
    expect(() => parseDateFormat(format)).toThrow('must be dmy, mdy, ymd or a pattern');
  });

  test("a clock's reading is the instant that Temporal gives, also while the clocks change", () => {
    const zones = [
      'Europe/Berlin',
      'America/Sao_Paulo',
      'Australia/Lord_Howe',
      'Pacific/Apia',
      'America/St_Johns',
    ];
    const near = [
      fc.constantFrom(...zones),
      fc.integer({ min: 2005, max: 2016 }),
      fc.integer({ min: 1, max: 12 }),
    ];
    const holds = (zone, year, month, quarterHours) => {
      const start = Temporal.ZonedDateTime.from({ year, month, day: 1, timeZone: zone });
      const change = start.getTimeZoneTransition('next').toPlainDateTime();
      const clock = change.add({ minutes: 15 * quarterHours });
      const reading = clock.toZonedDateTime('UTC').epochMilliseconds;
      expect(instantOf(zone, reading)).toBe(clock.toZonedDateTime(zone).epochMilliseconds);
    };
    const shifts = fc.oneof(fc.integer({ min: -8, max: 8 }), fc.integer({ min: -120, max: 120 }));
    fc.assert(fc.property(...near, shifts, holds), { seed: 1, numRuns: 300 });
  });

  test("a time with no offset is in the given zone, whatever the machine's", async () => {
    vi.stubEnv('TZ', 'America/New_York');
    onTestFinished(() => void vi.unstubAllEnvs());
    const times = {
      '2024-07-02 00:30': '2024-07-01T22:30',
      '2024-07-02 00:30Z': '2024-07-02T00:30',
      '2024-03-31 01:30': '2024-03-31T00:30',
      '2024-03-31 02:30': '2024-03-31T01:30',
      '2024-10-27 02:30': '2024-10-27T00:30',
      '2024-10-27 12:00': '2024-10-27T11:00',
      '02:30 10.03.2024': '2024-03-10T01:30',
    };
    const flags = { timeZone: 'Europe/Berlin', dateFormat: parseDateFormat('HH:mm dd.MM.yyyy') };
    expect(await instants(Object.keys(times), flags)).toEqual(Object.values(times).map(utc));
  });
});
