import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { PROCESS_NAMES, SCHEMAS } from '../../shared/queues.js';
import { ROOT } from '../ops/run.js';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const found = (text, pattern) => [...text.matchAll(pattern)].map(([, match]) => match);
const prose = (page) => read(page).replace(/^ *```.*?^ *```/gms, '');
const anchorsOf = (page) =>
  found(prose(page), /^#+ (.+)$/gm).map((title) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
const linksOf = (page) => found(prose(page), /\]\((?!https?:)([^)]+)\)/g);
const filesIn = (...folders) =>
  folders.flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true })
      .filter((name) => /\.(tsx?|lua|yml)$/.test(name))
      .map((name) => join(folder, name)),
  );

const DOCS = readdirSync(join(ROOT, 'docs'))
  .filter((name) => name.endsWith('.md'))
  .map((name) => `docs/${name}`);
const PAGES = ['README.md', 'CHANGELOG.md', ...DOCS];
const manual = ['README.md', ...DOCS].map(read).join('\n');

function expectMentioned(names, text) {
  expect(names).not.toEqual([]);
  expect(names.filter((name) => !new RegExp(`\`(ordertally )?${name}(?![\\w-])`).test(text))).toEqual([]);
}

/** Whether a link from `page` leads to no file, or to no heading in it. */
function isDead(link, page) {
  const [file, anchor] = link.split('#');
  const target = file ? join(dirname(page), file) : page;
  return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
}

test.each(PAGES)('every link in %s leads to a file and a heading', (page) => {
  expect(linksOf(page).filter((link) => isDead(link, page))).toEqual([]);
});

test('every page that the source or a deployment file names is there', () => {
  const files = filesIn('cli', 'shared', 'workers', 'deploy');
  const links = [...files, 'docker-compose.yml', 'packages/client/README.md'].flatMap((file) =>
    found(read(file), /(docs\/[\w-]+\.md(#[\w-]+)?)/g),
  );
  expect(links).not.toEqual([]);
  expect(links.filter((link) => isDead(link, 'README.md'))).toEqual([]);
});

test('every file and folder that the architecture page names is there', () => {
  const paths = filesIn('cli', 'shared', 'workers', 'test').map((path) => `/${path}`);
  const names = found(prose('docs/architecture.md'), /`([\w/.-]+(\.ts|\.lua|\/))`/g);
  expect(names).not.toEqual([]);
  expect(names.filter((name) => !paths.some((path) => path.includes(`/${name}`)))).toEqual([]);
});

test('the README lists every page', () => {
  expect(linksOf('README.md')).toEqual(expect.arrayContaining(DOCS));
});

test('every setting, process and event type is in the manual', () => {
  expectMentioned(found(read('shared/runtime/process/config.ts'), /^ +([A-Z_]+): /gm), manual);
  expectMentioned(PROCESS_NAMES, read('docs/deploy.md'));
  expectMentioned(Object.keys(SCHEMAS), read('docs/events.md'));
});

test('every command is in the manual, and every flag is explained by --help', async () => {
  const files = readdirSync(join(ROOT, 'cli/commands'));
  const modules = await Promise.all(files.map((file) => import(join(ROOT, 'cli/commands', file))));
  const commands = modules.flatMap((module) => module.commands ?? module.command ?? []);
  const flagsOf = (command) => [...command.options, ...command.commands.flatMap(flagsOf)];
  expectMentioned(
    commands.map((command) => command.name()),
    manual,
  );
  expect(commands.flatMap(flagsOf).filter(({ description }) => !description)).toEqual([]);
});
