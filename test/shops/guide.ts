import { readFileSync } from 'node:fs';

/** The blocks of code in a page of the docs, in one language. */
export function blocksOf(page: string, language: string) {
  const text = readFileSync(new URL(`../../docs/${page}`, import.meta.url), 'utf8');
  return [...text.matchAll(new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, 'gs'))].map(([, code]) => code);
}

/** The SQL in docs/database.md that starts with this comment. */
export const guideSql = (title: string) =>
  blocksOf('database.md', 'sql').find((sql) => sql.startsWith(`-- ${title}`));
