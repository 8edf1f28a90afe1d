import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import type { Product, Totals } from './figures.js';
import { DAY_MS, decimalsIn, formatAmount, formatDays } from './format.js';
import type { Figure } from './view.js';

const shortDay = new Intl.DateTimeFormat(undefined, { day: 'numeric', month: 'short', timeZone: 'UTC' });
const shortMonth = new Intl.DateTimeFormat(undefined, { month: 'short', year: 'numeric', timeZone: 'UTC' });
const compact = new Intl.NumberFormat(undefined, { notation: 'compact', maximumSignificantDigits: 3 });
const WHOLE_STEPS = Array.from({ length: 16 }, (_, power) => [1, 2, 5].map((n) => n * 10 ** power)).flat();

/** For all time, the server gives at most this many days. */
const ALL_TIME_DAYS = 366;

type Day = { day: string } & Partial<Record<Figure, number>>;
type Props = { answer: Totals | Product; label: string; height: number };

function options(box: HTMLElement, props: Props, onPoint: (index?: number) => void): uPlot.Options {
  const { answer, height } = props;
  // Asked on each draw, so that the canvas follows light and dark.
  const colour = (name: string) => (): string => getComputedStyle(box).getPropertyValue(name);
  const axis = { stroke: colour('--muted'), font: `11px ${colour('--font')()}`, ticks: { show: false } };
  const scale = answer.view.by === 'revenue' ? 10 ** decimalsIn(answer.currency) : 1;
  return {
    width: box.clientWidth,
    height,
    padding: [8, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
    hooks: { setCursor: [({ cursor }) => onPoint(cursor.idx ?? undefined)] },
    scales: {
      x: {
        time: false,
        range: ({ data: [days] }) => [(days[0] ?? 0) - 0.6, (days[days.length - 1] ?? 0) + 0.6],
      },
      y: { range: (_, min, max) => [Math.min(0, min), Math.max(1, max) * 1.05] },
    },
    axes: [
      {
        ...axis,
        size: 28,
        space: 60,
        grid: { show: false },
        incrs: [1, 2, 7, 14, 30, 60, 90, 180, 365, 730, 1461],
        values: ({ data: [all] }, days) =>
          days.map((day) => (all.length > ALL_TIME_DAYS ? shortMonth : shortDay).format(day * DAY_MS)),
      },
      {
        ...axis,
        size: 42,
        space: 26,
        grid: { stroke: colour('--line'), width: 1 },
        incrs: WHOLE_STEPS,
        values: (_, values) => values.map((value) => compact.format(value / scale)),
      },
    ],
    series: [
      {},
      {
        fill: colour('--accent'),
        width: 0,
        points: { show: false },
        paths: uPlot.paths.bars?.({ size: [0.72, 36], radius: 0.2 }),
      },
    ],
  };
}

/** How many days each key moves. */
const KEY_STEPS: Record<string, number> = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
  PageDown: -7,
  PageUp: 7,
  Home: -Infinity,
  End: Infinity,
};

/** A bar a day. The caption reads out the day that the pointer or the keys are on, else the best one. */
export function Chart(props: Props): VNode {
  const { answer, label, height } = props;
  const { period, currency } = answer;
  const { by } = answer.view;
  const series: Day[] = answer.series;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  const [pointed, setPointed] = useState<number | undefined>(undefined);

  useEffect(() => {
    const element = box.current as HTMLElement;
    const chart = new uPlot(options(element, props, setPointed), [[], []], element);
    const resizes = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height }));
    const scheme = matchMedia('(prefers-color-scheme: dark)');
    resizes.observe(element);
    scheme.onchange = () => chart.redraw();
    plot.current = chart;
    return () => {
      resizes.disconnect();
      scheme.onchange = null;
      chart.destroy();
    };
  }, [by, currency]);
  useEffect(() => {
    plot.current?.setData([series.map(({ day }) => Date.parse(day) / DAY_MS), series.map((day) => day[by])]);
  }, [series, by, currency]);
  useEffect(() => setPointed(undefined), [series[0]?.day, series.length]);

  const best = series.reduce((most, day) => ((day[by] ?? 0) > (most[by] ?? 0) ? day : most));
  const shown = series[pointed ?? -1] ?? best;
  const index = series.indexOf(shown);
  const day = `${shown === best && (best[by] ?? 0) > 0 ? 'Best day: ' : ''}${formatDays(shown.day)}`;
  const figure = formatAmount(by, shown[by] ?? 0, currency);

  function onKeyDown(event: KeyboardEvent): void {
    const step = KEY_STEPS[event.key];
    const chart = plot.current;
    if (!step || !chart || event.altKey || event.metaKey) return;
    event.preventDefault();
    const next = Math.max(0, Math.min(series.length - 1, index + step));
    chart.setCursor({ left: chart.valToPos(chart.data[0][next] ?? 0, 'x'), top: 0 });
    // Moving the cursor points at a day too, but by its pixel, which in a long period several days share.
    setPointed(next);
  }

  return (
    <figure class="chart">
      {period === 'all' && series.length === ALL_TIME_DAYS && (
        <p class="detail">The chart has only the {ALL_TIME_DAYS} days up to the last sale.</p>
      )}
      <div
        ref={box}
        role="slider"
        tabIndex={0}
        aria-label={label}
        aria-valuemin={0}
        aria-valuemax={series.length - 1}
        aria-valuenow={index}
        aria-valuetext={`${day}, ${figure}`}
        onKeyDown={onKeyDown}
      />
      <figcaption>
        <span>{day}</span>
        <b>{figure}</b>
      </figcaption>
    </figure>
  );
}
