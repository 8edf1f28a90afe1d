import { Temporal } from 'temporal-polyfill';
import { z } from 'zod';
import { DAY_MS, expecting, refuse } from './fields.js';

const ZONE = 'an IANA time zone, such as Europe/Berlin';

/** An IANA zone name, parsed to its proper capitals. */
export const timeZone = z.string(expecting(ZONE)).transform((name, context): string => {
  try {
    // Temporal also takes offsets and whole date-times, which are no names.
    if (/^[A-Za-z]/.test(name)) return new Temporal.ZonedDateTime(0n, name).timeZoneId;
  } catch {}
  return refuse(context, `must be ${ZONE}`);
});

/** True for two names of one zone, such as Asia/Calcutta and Asia/Kolkata. */
export function sameZone(a: string, b: string): boolean {
  return new Temporal.ZonedDateTime(0n, a).equals(new Temporal.ZonedDateTime(0n, b));
}

function offsetAt(time: number, zone: string): number {
  return Temporal.Instant.fromEpochMilliseconds(time).toZonedDateTimeISO(zone).offsetNanoseconds / 1e6;
}

/** By zone and UTC day: the offset that holds all that day, or null if the clocks change during it. */
const steadyOffsets = new Map<string, Map<number, number | null>>();
const DAYS_PER_ZONE = 4000;

/** How far a zone's clocks are ahead of UTC at an instant, in milliseconds. Cached, as Temporal is slow. */
export function offsetIn(zone: string, time: number): number {
  if (zone === 'UTC') return 0;
  const utcDay = Math.floor(time / DAY_MS);
  const days = steadyOffsets.get(zone) ?? new Map<number, number | null>();
  let offset = days.get(utcDay);
  if (offset === undefined) {
    const first = offsetAt(utcDay * DAY_MS, zone);
    offset = first === offsetAt((utcDay + 1) * DAY_MS, zone) ? first : null;
    if (days.size >= DAYS_PER_ZONE) days.clear();
    steadyOffsets.set(zone, days.set(utcDay, offset));
  }
  return offset ?? offsetAt(time, zone);
}

/** The calendar day of an instant in a zone, as days since 1970-01-01. */
export const dayIn = (zone: string, time: number): number =>
  Math.floor((time + offsetIn(zone, time)) / DAY_MS);

/** `2026-12-25`, for a day counted from 1970-01-01. */
export function isoDate(day: number): string {
  return new Date(day * DAY_MS).toISOString().slice(0, 10);
}
