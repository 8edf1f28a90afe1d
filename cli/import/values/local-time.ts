import { Temporal } from 'temporal-polyfill';
import { DAY_MS } from '../../../shared/runtime/events/fields.js';
import { remembered } from './cells.js';

/** A reading that occurs twice is the first; one that the clocks skip is moved on by the gap. */
function exactly(zone: string, reading: number): number {
  const clock = Temporal.Instant.fromEpochMilliseconds(reading).toZonedDateTimeISO('UTC').toPlainDateTime();
  return clock.toZonedDateTime(zone).epochMilliseconds;
}

/** By zone and local day: the offset that holds all that day, or null if the clocks change during it. */
const steadyOffsets = remembered((zone: string) =>
  remembered((day: number): number | null => {
    const offsetAt = (reading: number): number => reading - exactly(zone, reading);
    const first = offsetAt(day * DAY_MS);
    return first === offsetAt((day + 1) * DAY_MS) ? first : null;
  }),
);

/** The instant at which a zone's clocks show `reading`. Cached, as Temporal is slow. */
export function instantOf(zone: string, reading: number): number {
  const offset = zone === 'UTC' ? 0 : steadyOffsets(zone)(Math.floor(reading / DAY_MS));
  return offset === null ? exactly(zone, reading) : reading - offset;
}

/** Whether a zone's clocks are `offset` ahead of UTC at an instant. */
export function hasOffset(zone: string, time: number, offset: number): boolean {
  const steady = zone === 'UTC' ? 0 : steadyOffsets(zone)(Math.floor((time + offset) / DAY_MS));
  if (steady !== null) return steady === offset;
  return (
    Temporal.Instant.fromEpochMilliseconds(time).toZonedDateTimeISO(zone).offsetNanoseconds === offset * 1e6
  );
}
