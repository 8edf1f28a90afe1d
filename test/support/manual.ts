// Reads the manual's blocks of code, and runs its commands.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { runCli } from './processes.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** The blocks of code in a page of the docs, in one language. */
export function blocksOf(page: string, language: string) {
  const text = readFileSync(join(ROOT, 'docs', page), 'utf8');
  return [...text.matchAll(new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, 'gs'))].map(([, code]) => code);
}

/** The SQL in docs/database.md that starts with this comment. */
export const guideSql = (title: string) =>
  blocksOf('database.md', 'sql').find((sql) => sql.startsWith(`-- ${title}`));

/**
 * Gives a function that runs lines of `npx ordertally` and of assignments, and resolves to what they printed. A shell
 * splits the words, but `runCli` runs the command, which is many times cheaper. Files other than the examples are in
 * `folder`.
 */
export function terminal(settings, folder = '') {
  const env = { ...settings };
  const wordsOf = (text) =>
    execFileSync('/bin/sh', ['-uc', `printf '%s\\0' ${text}`], { env, encoding: 'utf8' })
      .split('\0')
      .slice(0, -1);
  const located = (word) =>
    /\.(csv|ndjson|txt|gz)$/.test(word) ? join(word.startsWith('examples/') ? ROOT : folder, word) : word;

  async function runLine(line) {
    const [, name, value] = /^(?:export )?(\w+)=(.*)/.exec(line) ?? [];
    if (name) {
      env[name] = wordsOf(value).join(' ');
      return '';
    }
    const [, args, arrow, file] = /^npx ordertally (.*?)(?: ([<>]) (\S+))?$/.exec(line);
    const input = arrow === '<' ? readFileSync(located(file)) : '';
    const { status, stdout, stderr } = await runCli(wordsOf(args).map(located), env, input);
    if (status !== 0) throw new Error(`${line}\nexited with ${status}:\n${stdout}${stderr}`);
    if (arrow === '>') writeFileSync(located(file), stdout);
    return stdout;
  }

  return async (script: string) => {
    let output = '';
    for (const line of script.replaceAll('\\\n', '').trim().split('\n')) output += await runLine(line);
    return output;
  };
}
