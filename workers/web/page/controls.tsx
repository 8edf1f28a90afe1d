import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { AttributeList } from '../../../shared/rankings/read/queries.js';
import { sellerId } from './api.js';
import type { Listing } from './figures.js';
import { addDays, currencyName, formatHours } from './format.js';
import { Button } from './parts.js';
import {
  attributeOf,
  FIGURES,
  type Figure,
  go,
  listsProducts,
  useEvent,
  type View,
  withValue,
} from './view.js';

type Option = [value: string, text: string];

const PERIODS = {
  '24h': '24 hours',
  '7d': '7 days',
  '30d': '30 days',
  '90d': '90 days',
  today: 'Today',
  yesterday: 'Yesterday',
  week: 'This week',
  month: 'This month',
  year: 'This year',
  all: 'All time',
};
const COMPARISONS = { sofar: 'Against the period before', year: 'Against a year before' };

interface MenuProps {
  label: string;
  options: Option[];
  value: string | undefined;
  /** Marks a menu that leaves sales out. */
  narrows?: boolean;
  onChoose(value: string): void;
}

function Menu({ label, options, value = '', narrows, onChoose }: MenuProps): VNode {
  // The page's address may name a value that is not among the options.
  const all: Option[] = options.some(([key]) => key === value) ? options : [...options, [value, value]];
  return (
    <select
      aria-label={label}
      class={narrows && value ? 'narrows' : undefined}
      value={value}
      onChange={({ currentTarget }) => onChoose(currentTarget.value)}
    >
      {all.map(([key, text]) => (
        <option key={key} value={key}>
          {text}
        </option>
      ))}
    </select>
  );
}

function Dates({ from, to }: { from: string; to: string }): VNode {
  // What is typed is kept until the reader moves on, so that neither a live update nor a refusal undoes it.
  const [typed, setTyped] = useState<{ from: string; to: string } | undefined>(undefined);
  useEvent('popstate', () => setTyped(undefined));
  const days = typed ?? { from, to };
  const field = (end: 'from' | 'to', label: string): VNode => (
    <input
      type="date"
      aria-label={label}
      required
      value={days[end]}
      onInput={({ currentTarget }) => setTyped({ ...days, [end]: currentTarget.value })}
    />
  );
  function submit(event: Event): void {
    event.preventDefault();
    go({ period: [days.from, days.to].sort().join('..') });
  }
  return (
    <form class="dates" onSubmit={submit}>
      {field('from', 'From')}
      to
      {field('to', 'To')}
      <Button type="submit">Show</Button>
    </form>
  );
}

/** Searches on Enter and not on each key, since a search reads every product's name. */
function Search({ view: { search = '', group } }: { view: View }): VNode {
  const [typed, setTyped] = useState(search);
  useEffect(() => setTyped(search), [search]);
  function submit(event: Event): void {
    event.preventDefault();
    go({ search: typed.trim(), product: undefined, ...(!listsProducts(group) && { group: 'product' }) });
  }
  return (
    <search>
      <form onSubmit={submit}>
        <input
          type="search"
          aria-label="Product name or id"
          placeholder="Product name or id"
          maxLength={256}
          value={typed}
          onInput={({ currentTarget: { value } }) => {
            setTyped(value);
            if (search && !value) go({ search: undefined });
          }}
        />
        <Button type="submit">Search</Button>
      </form>
    </search>
  );
}

interface Props {
  view: View;
  ranking: Listing | undefined;
  /** The latest day with sales, if known. While all time is shown, the date fields start from it. */
  lastDay: string | undefined;
  categories: string[];
  attributes: AttributeList['attributes'];
  currencies: string[];
}

/** What a row is, which sales count, and what they are compared with. */
function Filters({ view, categories, attributes, currencies }: Props): VNode {
  const hasCategories = categories.length > 0 || Boolean(view.category) || view.group === 'category';
  const keysInUse = view.where.map((filter) => filter.replace(/:.*/s, ''));
  const keys = [...new Set([...attributes.map(({ key }) => key), ...keysInUse])];
  const groups = {
    product: 'Products',
    parent: 'Variants joined',
    ...(!sellerId && { item: 'Same id across sellers', seller: 'Sellers' }),
    ...(hasCategories && { category: 'Categories' }),
    ...Object.fromEntries(keys.map((key) => [`attribute:${key}`, `By ${key}`])),
  };
  const named = (values: string[]): Option[] => values.map((value) => [value, value]);
  // A breakdown of one value would be one row, so a filter and its own breakdown replace each other.
  const narrow = (breakdown: string, change: Partial<View>): void =>
    go({ ...change, ...(view.group === breakdown && { group: 'product' }), product: undefined });
  const regroup = (group: string): void =>
    go({
      group,
      where: withValue(view.where, attributeOf(group)),
      ...(group === 'category' && { category: undefined }),
      ...(!listsProducts(group) && { search: undefined }),
      product: undefined,
    });
  return (
    <>
      <Menu label="Rows" options={Object.entries(groups)} value={view.group} onChoose={regroup} />
      {hasCategories && (
        <Menu
          label="Category"
          narrows
          options={[['', 'All categories'], ...named(categories)]}
          value={view.category}
          onChoose={(category) => narrow('category', { category })}
        />
      )}
      {keys.map((key) => {
        const values = attributes.find((attribute) => attribute.key === key)?.values ?? [];
        const chosen = view.where.filter((one) => one.startsWith(`${key}:`));
        return (
          <Menu
            key={key}
            label={key}
            narrows
            options={[['', `Any ${key}`], ...named(values.map(({ value }) => value).sort())]}
            value={chosen.map((one) => one.slice(key.length + 1)).join(', ')}
            onChoose={(value) => narrow(`attribute:${key}`, { where: withValue(view.where, key, value) })}
          />
        );
      })}
      {currencies.some((currency) => currency !== view.currency) && (
        <Menu
          label="Currency"
          options={currencies.map((currency) => [currency, `Sellers in ${currencyName(currency)}`])}
          value={view.currency}
          onChoose={(currency) => go({ currency })}
        />
      )}
      {view.period !== 'all' && (
        <Menu
          label="Comparison"
          options={Object.entries(COMPARISONS)}
          value={view.compare}
          onChoose={(compare) => go({ compare: compare === 'year' ? compare : undefined })}
        />
      )}
    </>
  );
}

export function Controls(props: Props): VNode {
  const { view, ranking, lastDay } = props;
  const { period = '30d' } = view;
  const [picking, setPicking] = useState(false);
  // Only a phone folds the filters away.
  const [unfolded, setUnfolded] = useState(false);
  useEvent('popstate', () => setPicking(false));
  useEffect(() => setPicking(false), [period]);
  const periods = { ...PERIODS, ...(/^\d+h$/.test(period) && { [period]: formatHours(period) }) };
  const showDates = picking || !Object.hasOwn(periods, period);
  // A range that was refused has no ranking to take its dates from.
  const [, askedFrom, askedTo] = /^(.+)\.\.(.+)$/.exec(period) ?? [];
  const to = askedTo ?? ranking?.to ?? lastDay ?? new Date().toISOString().slice(0, 10);
  const from = askedFrom ?? ranking?.from ?? addDays(to, -29);
  const inUse = view.where.length + Number(Boolean(view.category));

  return (
    <div class="controls">
      <Menu
        label="Period"
        options={Object.entries({ ...periods, dates: 'Dates…' })}
        value={showDates ? 'dates' : period}
        onChoose={(chosen) => {
          setPicking(chosen === 'dates');
          if (chosen !== 'dates') go({ period: chosen });
        }}
      />
      <fieldset class="choice" aria-label="Rank by">
        {(Object.keys(FIGURES) as Figure[]).map((by) => (
          <button key={by} type="button" aria-pressed={by === view.by} onClick={() => go({ by })}>
            {FIGURES[by]}
          </button>
        ))}
      </fieldset>
      {showDates && <Dates from={from} to={to} />}
      <Search view={view} />
      <Button class="button fold" aria-expanded={unfolded} onClick={() => setUnfolded(!unfolded)}>
        Filters{inUse > 0 && ` (${inUse})`}
      </Button>
      <div class={unfolded ? 'filters' : 'filters folded'}>
        <Filters {...props} />
      </div>
    </div>
  );
}
