import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import type { ProductStanding } from '../../../shared/rankings/read/queries.js';
import { DAY_MS, DECIMALS, formatDays, formatFigure, plural } from './format.js';
import type { Figure } from './use-view.js';

const HEIGHT = 200;
const shortDay = new Intl.DateTimeFormat(undefined, { day: 'numeric', month: 'short', timeZone: 'UTC' });
const compact = new Intl.NumberFormat(undefined, { notation: 'compact', maximumSignificantDigits: 3 });
const WHOLE_STEPS = Array.from({ length: 16 }, (_, power) => [1, 2, 5].map((n) => n * 10 ** power)).flat();

function options(box: HTMLElement, by: Figure, onPoint: (index: number | undefined) => void): uPlot.Options {
  // Asked on each draw, so that the canvas follows light and dark.
  const colour = (name: string) => (): string => getComputedStyle(box).getPropertyValue(name);
  const axis = { stroke: colour('--muted'), font: `11px ${colour('--font')()}`, ticks: { show: false } };
  const scale = by === 'units' ? 1 : 10 ** DECIMALS;
  return {
    width: box.clientWidth,
    height: HEIGHT,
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
        incrs: [1, 2, 7, 14, 30, 60, 90, 180],
        values: (_, days) => days.map((day) => shortDay.format(day * DAY_MS)),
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

/** A bar a day. The caption reads out the day under the pointer, else the best one. */
export function Chart({ series, by }: { series: ProductStanding['series']; by: Figure }): VNode {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  const [pointed, setPointed] = useState<number | undefined>(undefined);

  useEffect(() => {
    const element = box.current as HTMLElement;
    const chart = new uPlot(options(element, by, setPointed), [[], []], element);
    const resizes = new ResizeObserver(() => chart.setSize({ width: element.clientWidth, height: HEIGHT }));
    const scheme = matchMedia('(prefers-color-scheme: dark)');
    resizes.observe(element);
    scheme.onchange = () => chart.redraw();
    plot.current = chart;
    return () => {
      resizes.disconnect();
      scheme.onchange = null;
      chart.destroy();
    };
  }, [by]);
  useEffect(() => {
    plot.current?.setData([series.map(({ day }) => Date.parse(day) / DAY_MS), series.map((day) => day[by])]);
  }, [series, by]);

  const best = series.reduce((most, day) => (day[by] > most[by] ? day : most));
  const shown = series[pointed ?? -1] ?? best;
  return (
    <figure class="chart">
      <div ref={box} role="img" aria-label={`Daily ${by}`} />
      <figcaption>
        <span>
          {shown === best && best[by] > 0 && 'Best day: '}
          {formatDays(shown.day)}
        </span>
        <b>{by === 'units' ? plural(shown.units, 'unit') : formatFigure(by, shown.revenue)}</b>
      </figcaption>
    </figure>
  );
}
