import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Ranking } from '../../../shared/rankings/read/queries.js';
import { addDays } from './format.js';
import type { Figure, View } from './use-view.js';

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

function Choice<Value extends string>({ label, options, value, onChoose }: ChoiceProps<Value>): VNode {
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
  // The fields keep their own values, so that a live update does not undo typing.
  return (
    <form
      class="dates"
      onSubmit={(event) => {
        event.preventDefault();
        onChoose(new FormData(event.currentTarget).getAll('day').sort().join('..'));
      }}
    >
      <input type="date" name="day" aria-label="From" required defaultValue={from} />
      to
      <input type="date" name="day" aria-label="To" required defaultValue={to} />
      <button type="submit" class="button">
        Show
      </button>
    </form>
  );
}

interface Props {
  view: View;
  ranking: Ranking | undefined;
  /** The seller's latest day with sales, if known: where a range starts from when all time is shown. */
  lastDay: string | undefined;
  go(change: Partial<View>): void;
}

export function Controls({ view, ranking, lastDay, go }: Props): VNode {
  const [picking, setPicking] = useState(false);
  const period = view.period ?? ranking?.period;
  const showDates = picking || (period !== undefined && !Object.hasOwn(PERIODS, period));
  const to = ranking?.to ?? lastDay ?? new Date().toISOString().slice(0, 10);
  const from = ranking?.from ?? addDays(to, -29);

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
      {showDates && <Dates key={from + to} from={from} to={to} onChoose={choose} />}
    </div>
  );
}
