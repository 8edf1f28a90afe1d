import { expect, test } from 'vitest';
import { JsonFault, JsonScanner, parseKeepingDigits } from '../../shared/runtime/events/json-text.js';

const SAMPLE = '[{"a":[1,-2.5e+3,{}],"b\\"":"\\u00e9\\n]é"}, [], null ,true,"",{"c":{"d":false}},0]';

function scanned(text) {
  const scanner = new JsonScanner(text);
  try {
    const spans = [...scanner.spans()];
    return scanner.outerCount === 1
      ? spans.map(({ start, end }) => JSON.parse(text.slice(start, end)))
      : null;
  } catch (error) {
    if (error instanceof JsonFault) return null;
    throw error;
  }
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

test('the scanner agrees with JSON.parse on every change of one character', () => {
  for (let at = 0; at <= SAMPLE.length; at++) {
    for (const mark of ['', ...'[]{},:"\\ \n\t\0-+.01eEux\u00a0']) {
      for (const dropped of [0, 1]) {
        const text = SAMPLE.slice(0, at) + mark + SAMPLE.slice(at + dropped);
        expect(scanned(text), text).toEqual(parsed(text));
      }
    }
  }
});

test('it bears millions of escapes, and nesting deeper than the stack', () => {
  for (const value of [JSON.stringify('\n'.repeat(4e6)), '['.repeat(1e5) + ']'.repeat(1e5)])
    expect([...new JsonScanner(`[${value}]`).spans()]).toEqual([{ start: 1, end: value.length + 1 }]);
});

test('a number that would be rounded keeps its digits, and nothing else changes', () => {
  expect(
    parseKeepingDigits('[9007199254740993,-9007199254740993,9007199254740991,0.5,"\\" 9007199254740993"]'),
  ).toEqual(['9007199254740993', '-9007199254740993', 9007199254740991, 0.5, '" 9007199254740993']);
});

test.for([
  ['9007199254740993', '9007199254740993'],
  [' \n-9007199254740993', '-9007199254740993'],
  ['{"id" :\t9007199254740993}', { id: '9007199254740993' }],
  ['[1, 1.5E+20]', [1, '1.5E+20']],
  ['[1e400]', ['1e400']],
  ['[1e3, "a,9007199254740993"]', [1000, 'a,9007199254740993']],
])('a lone large number is found wherever it stands: %j', ([text, expected]) => {
  expect(parseKeepingDigits(text)).toEqual(expected);
});
