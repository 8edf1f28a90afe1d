import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { addDays } from './format.js';
import type { Listing } from './source.js';
import { type Figure, type Go, useBack, type View } from './use-view.js';

const PERIODS = {
  today: 'Today',
  yesterday: 'Yesterday',
  week: 'This week',
  month: 'This month',
  '7d': '7 days',
  '30d': '30 days',
  all: 'All time',
};
const FIGURES: Record<Figure, string> = { units: 'Units', revenue: 'Revenue' };

interface ChoiceProps<Value> {
  label: string;
  options: Record<string, string>;
  value: Value | undefined;
  onChoose(value: Value): void;
}

export function Choice<Value extends string>({ label, options, value, onChoose }: ChoiceProps<Value>): VNode {
  return (
    <fieldset class="choice" aria-label={label}>
      {Object.entries(options).map(([key, text]) => (
        <button key={key} type="button" aria-pressed={key === value} onClick={() => onChoose(key as Value)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

function Dates({ from, to, onChoose }: { from: string; to: string; onChoose(period: string): void }): VNode {
  // What is typed stands until the reader moves on, so that neither a live update nor a refusal undoes it.
  const [typed, setTyped] = useState<{ from: string; to: string } | undefined>(undefined);
  useBack(() => setTyped(undefined));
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
  return (
    <form
      class="dates"
      onSubmit={(event) => {
        event.preventDefault();
        onChoose([days.from, days.to].sort().join('..'));
      }}
    >
      {field('from', 'From')}
      to
      {field('to', 'To')}
      <button type="submit" class="button">
        Show
      </button>
    </form>
  );
}

interface Props {
  view: View;
  ranking: Listing | undefined;
  /** The latest day with sales, if known: where a range starts from when all time is shown. */
  lastDay: string | undefined;
  go: Go;
  children: ComponentChildren;
}

export function Controls({ view, ranking, lastDay, go, children }: Props): VNode {
  const [picking, setPicking] = useState(false);
  useBack(() => setPicking(false));
  const period = view.period ?? ranking?.period;
  const showDates = picking || (period !== undefined && !Object.hasOwn(PERIODS, period));
  // A range that was refused has no ranking to take its dates from.
  const [, askedFrom, askedTo] = /^(.+)\.\.(.+)$/.exec(period ?? '') ?? [];
  const to = askedTo ?? ranking?.to ?? lastDay ?? new Date().toISOString().slice(0, 10);
  const from = askedFrom ?? ranking?.from ?? addDays(to, -29);

  function choose(chosen: string): void {
    setPicking(chosen === 'dates');
    if (chosen !== 'dates') go({ period: chosen });
  }

  return (
    <div class="controls">
      <Choice
        label="Period"
        options={{ ...PERIODS, dates: 'Dates…' }}
        value={showDates ? 'dates' : period}
        onChoose={choose}
      />
      <Choice label="Rank by" options={FIGURES} value={view.by} onChoose={(by) => go({ by })} />
      {showDates && <Dates from={from} to={to} onChoose={choose} />}
      {children}
    </div>
  );
}
