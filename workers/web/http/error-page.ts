import { STATUS_CODES } from 'node:http';

const escaped = (text: string): string => text.replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

function wordsFor(status: number, message: string): { title: string; link: string } {
  if (status === 401) return { title: 'This page is private', link: '<a href="">Sign in</a>' };
  const title = status === 404 ? 'Not found' : (STATUS_CODES[status] ?? message);
  return { title, link: status >= 429 ? '<a href="">Try again</a>' : '<a href="/">Start page</a>' };
}

/** An error as a person should see it, in the seller page's styles and with no script. */
export function errorPage(status: number, message: string): string {
  const { title, link } = wordsFor(status, message);
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>${escaped(title)} · ordertally</title>
<link rel="icon" href="/assets/icon.svg">
<link rel="stylesheet" href="/assets/page.css">
<main><section class="card notice alert">
<img src="/assets/icon.svg" alt="ordertally" width="44" height="44">
<h1>${escaped(title)}</h1>
<p>${escaped(message)}</p>
${link}
</section></main>
</html>
`;
}
