import { Command, Option } from 'commander';
import type * as people from '../../shared/client/people.js';
import { connected } from '../connect.js';
import { counted, printable, table, wholeNumber } from '../terminal.js';

type Query = people.SuggestionQuery & people.TimelineQuery;

export const command = new Command('people').description(
  'print users, their follows, suggestions and timelines',
);

/** A subcommand that prints one read, for a person or as the HTTP body. */
function addRead<Answer>(
  usage: string,
  description: string,
  read: (calls: people.PeopleCalls, args: [string, string], query: Query) => Promise<Answer>,
  show: (answer: Answer) => string,
): Command {
  const subcommand = command.command(usage).description(description).option('--json', 'print the HTTP body');
  return subcommand.action(() =>
    connected(async ({ client }) => {
      const { json, ...query } = subcommand.opts();
      const answer = await read(client.people, subcommand.args as [string, string], query);
      console.log(json ? JSON.stringify(answer) : show(answer));
    }),
  );
}

function listing(total: number, noun: string, header: string[], rows: (string | number)[][]): string {
  const title = `${rows.length} of ${counted(total, noun)}`;
  return rows.length > 0 ? `${title}\n\n${table(header, rows)}` : title;
}

const showTags = (tags: string[]): string => printable(tags.join(', ')) || 'none';

function showUser({ user, name, tags, following, followers }: people.UserProfile): string {
  const title = printable(name === null ? user : `${user} (${name})`);
  return `${title} follows ${counted(following, 'user')} and has ${counted(followers, 'follower')}\nTags: ${showTags(tags)}`;
}

function showList({ total, items }: people.PeopleList): string {
  const rows = items.map(({ user, name }) => [user, name ?? '']);
  return listing(total, 'user', ['User', 'Name'], rows);
}

const showCommon = (common: people.InCommon): string =>
  `Both have the tags: ${showTags(common.tags)}\nBoth follow: ${showList(common)}`;

function showSuggestions({ total, complete, items }: people.Suggestions): string {
  if (!complete) console.error('Incomplete: there was too much to read, so scores may be too low.');
  const rows = items.map(({ user, name, score }) => [user, name ?? '', score]);
  return listing(total, 'user', ['User', 'Name', 'Score'], rows);
}

function showTimeline({ total, items }: people.Timeline): string {
  const isoTime = (seconds: number): string => new Date(Math.round(seconds * 1000)).toISOString();
  const rows = items.map(({ time, id, poster, title }) => [isoTime(time), id, poster, title]);
  return listing(total, 'article', ['Posted', 'Article', 'Poster', 'Title'], rows);
}

const LISTS = [
  ['named', '<name>', 'the users with a name, in any case'],
  ['following', '<user>', 'those whom a user follows'],
  ['followers', '<user>', 'those who follow a user'],
  ['friends', '<user>', 'those who follow a user and are followed back'],
] as const;

addRead('show <user>', "a user's profile and counts", (calls, [user]) => calls.get(user), showUser);
const lists = LISTS.map(([name, argument, description]) =>
  addRead(`${name} ${argument}`, description, (calls, [id], query) => calls[name](id, query), showList),
);
const common = addRead(
  'common <user> <other>',
  'those whom both follow, and the tags that both have',
  (calls, [user, other], query) => calls.common(user, other, query),
  showCommon,
);
const suggestions = addRead(
  'suggestions <user>',
  'whom a user might follow',
  (calls, [user], query) => calls.suggestions(user, query),
  showSuggestions,
);
const timeline = addRead(
  'timeline <user>',
  'the articles of those whom a user follows',
  (calls, [user], query) => calls.timeline(user, query),
  showTimeline,
);

for (const paged of [...lists, common, suggestions]) {
  paged.option('--limit <n>', 'rows to print, up to 1000', wholeNumber, 50);
  paged.option('--offset <n>', 'rows to skip', wholeNumber, 0);
}
suggestions
  .addOption(new Option('--via <what>', 'what to go by').choices(['follows', 'tags']).default('follows'))
  .option('--min <n>', 'the lowest score (default: 1 via follows, 2 via tags)', wholeNumber);
timeline.option('--page <n>', 'which page of 25', wholeNumber, 1);
