import { Command, Option } from 'commander';
import type {
  PeopleCalls,
  PeopleList,
  SuggestionQuery,
  Timeline,
  TimelineQuery,
} from '../../shared/client/people.js';
import type { InCommon, Suggestions, UserProfile } from '../../shared/people/queries.js';
import { connected } from '../connect.js';
import { counted, printable, table, wholeNumber } from '../terminal.js';

type Query = SuggestionQuery & TimelineQuery;

export const command = new Command('people').description(
  'print users, their follows, suggestions and timelines',
);

/** A subcommand that prints one read, for a person or as the HTTP body. */
function reading<Answer>(
  usage: string,
  description: string,
  read: (people: PeopleCalls, args: [string, string], query: Query) => Promise<Answer>,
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

const paged = (subcommand: Command): Command =>
  subcommand
    .option('--limit <n>', 'rows to print, up to 1000', wholeNumber, 50)
    .option('--offset <n>', 'rows to skip', wholeNumber, 0);

function listing(total: number, noun: string, header: string[], rows: (string | number)[][]): string {
  const title = `${rows.length} of ${counted(total, noun)}`;
  return rows.length > 0 ? `${title}\n\n${table(header, rows)}` : title;
}

const showTags = (tags: string[]): string => printable(tags.join(', ')) || 'none';

function showUser({ user, name, tags, following, followers }: UserProfile): string {
  const title = printable(name === null ? user : `${user} (${name})`);
  return `${title} follows ${counted(following, 'user')} and has ${counted(followers, 'follower')}\nTags: ${showTags(tags)}`;
}

function showList({ total, items }: PeopleList): string {
  const rows = items.map(({ user, name }) => [user, name ?? '']);
  return listing(total, 'user', ['User', 'Name'], rows);
}

const showCommon = (common: InCommon): string =>
  `Both have the tags: ${showTags(common.tags)}\nBoth follow: ${showList(common)}`;

function showSuggestions({ total, complete, items }: Suggestions): string {
  if (!complete) console.error('Incomplete: there was too much to read, so scores may be too low.');
  const rows = items.map(({ user, name, score }) => [user, name ?? '', score]);
  return listing(total, 'user', ['User', 'Name', 'Score'], rows);
}

function showTimeline({ total, items }: Timeline): string {
  const rows = items.map(({ time, id, poster, title }) => [
    new Date(Math.round(time * 1000)).toISOString(),
    id,
    poster,
    title,
  ]);
  return listing(total, 'article', ['Posted', 'Article', 'Poster', 'Title'], rows);
}

reading('show <user>', "a user's profile and counts", (people, [user]) => people.get(user), showUser);
for (const [usage, description] of Object.entries({
  'named <name>': 'the users with a name, in any case',
  'following <user>': 'those whom a user follows',
  'followers <user>': 'those who follow a user',
  'friends <user>': 'those who follow a user and are followed back',
})) {
  const call = usage.split(' ')[0] as 'named' | 'following' | 'followers' | 'friends';
  paged(reading(usage, description, (people, [subject], query) => people[call](subject, query), showList));
}
paged(
  reading(
    'common <user> <other>',
    'those whom both follow, and the tags that both have',
    (people, [user, other], query) => people.common(user, other, query),
    showCommon,
  ),
);
paged(
  reading(
    'suggestions <user>',
    'whom a user might follow',
    (people, [user], query) => people.suggestions(user, query),
    showSuggestions,
  ),
)
  .addOption(new Option('--via <what>', 'what to go by').choices(['follows', 'tags']).default('follows'))
  .option('--min <n>', 'the lowest score (default: 1 via follows, 2 via tags)', wholeNumber);
reading(
  'timeline <user>',
  'the articles of those whom a user follows',
  (people, [user], query) => people.timeline(user, query),
  showTimeline,
).option('--page <n>', 'which page of 25', wholeNumber, 1);
