import type { VNode } from 'preact';
import { Choice } from './controls.js';
import { SearchField } from './search.js';
import type { Go, Group, View } from './use-view.js';

interface Props {
  view: View;
  market: boolean;
  categories: string[];
  currencies: string[];
  go: Go;
}

interface MenuProps {
  label: string;
  /** The text of the choice of none, if there is such a choice. */
  none?: string;
  options: string[];
  value: string | undefined;
  onChoose(value: string): void;
}

function Menu({ label, none, options, value, onChoose }: MenuProps): VNode {
  // An address may name what is no longer on offer.
  const all = value && !options.includes(value) ? [value, ...options] : options;
  return (
    <select
      aria-label={label}
      value={value ?? ''}
      onChange={({ currentTarget }) => onChoose(currentTarget.value)}
    >
      {none && <option value="">{none}</option>}
      {all.map((option) => (
        <option key={option} value={option}>
          {label === 'Currency' && option === 'XXX' ? 'No currency' : option}
        </option>
      ))}
    </select>
  );
}

/** What a row is, and which products count. */
export function Filters({ view, market, categories, currencies, go }: Props): VNode {
  const hasCategories = categories.length > 0 || Boolean(view.category) || view.group === 'category';
  const groups: Partial<Record<Group, string>> = {
    product: 'Products',
    parent: 'Variants joined',
    ...(market && { item: 'Shared ids' }),
    ...(hasCategories && { category: 'Categories' }),
    ...(market && { seller: 'Sellers' }),
  };
  const show = (group: Group, category: string | undefined): void =>
    go({ group, category, product: undefined, search: undefined });
  return (
    <div class="filters">
      <Choice
        label="Rows"
        options={groups}
        value={view.group}
        onChoose={(group) => show(group, group === 'category' ? undefined : view.category)}
      />
      {hasCategories && (
        <Menu
          label="Category"
          none="All categories"
          options={categories}
          value={view.category}
          onChoose={(category) => show(view.group === 'category' ? 'product' : view.group, category)}
        />
      )}
      {currencies.some((currency) => currency !== view.currency) && (
        <Menu
          label="Currency"
          options={currencies}
          value={view.currency}
          onChoose={(currency) => go({ currency })}
        />
      )}
      {!market && <SearchField search={view.search} go={go} />}
    </div>
  );
}
