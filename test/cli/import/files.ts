import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { strToU8, zipSync } from 'fflate';
import { onTestFinished } from 'vitest';
import { tempFolder } from '../../support/servers.js';

/** Writes files that last for the running test, and gives their paths. */
export function writeFiles(files: Record<string, string | Uint8Array>) {
  const folder = tempFolder();
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return Object.entries(files).map(([name, content]) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  });
}

const MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"';
const RELATIONS = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';

function cellXml(value, address: string) {
  if (value === null) return '';
  if (typeof value === 'string') return `<c r="${address}" t="inlineStr"><is><t>${value}</t></is></c>`;
  if (typeof value === 'number') return `<c r="${address}"><v>${value}</v></c>`;
  if (value.iso) return `<c r="${address}" t="d"><v>${value.iso}</v></c>`;
  return `<c r="${address}" s="1"><v>${value.day}</v></c>`;
}

function sheetXml(rows) {
  const body = rows.map((cells, row) => {
    const xml = cells.map((value, column) => cellXml(value, `${String.fromCharCode(65 + column)}${row + 1}`));
    return `<row r="${row + 1}">${xml.join('')}</row>`;
  });
  return body.join('');
}

/** An xlsx file. A sheet is rows of text, numbers, nulls and `{ day }` or `{ iso }` dates, or the XML of its rows. */
export function workbook(sheets: Record<string, unknown[][] | string>, { date1904 = '0', chart = '' } = {}) {
  const names = Object.keys(sheets);
  const each = (xml) => names.map((name, index) => xml(index + 1, name)).join('');
  const parts = {
    '[Content_Types].xml': '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"/>',
    '_rels/.rels': `<Relationships><Relationship Id="w" Type="${RELATIONS}/officeDocument" Target="xl/workbook.xml"/></Relationships>`,
    'xl/workbook.xml': `<workbook ${MAIN} xmlns:r="${RELATIONS}"><workbookPr date1904="${date1904}"/><sheets>${each((n, name) => `<sheet name="${name}" sheetId="${n}" r:id="s${n}"/>`)}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">${each((n, name) => `<Relationship Id="s${n}" Type="${RELATIONS}/${name === chart ? 'chartsheet' : 'worksheet'}" Target="worksheets/sheet${n}.xml"/>`)}<Relationship Id="st" Type="${RELATIONS}/styles" Target="styles.xml"/></Relationships>`,
    'xl/styles.xml': `<styleSheet ${MAIN}><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>`,
  };
  for (const [index, rows] of Object.values(sheets).entries()) {
    const xml = typeof rows === 'string' ? rows : sheetXml(rows);
    parts[`xl/worksheets/sheet${index + 1}.xml`] =
      `<worksheet ${MAIN}><sheetData>${xml}</sheetData></worksheet>`;
  }
  return zipSync(Object.fromEntries(Object.entries(parts).map(([path, xml]) => [path, strToU8(xml)])));
}
