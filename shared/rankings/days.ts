import { isoDate } from '../runtime/time-zone.js';

const stamps = new Map<number, string>();

/** The day as it stands in key names, such as 20261225. */
export function dayStamp(day: number): string {
  let stamp = stamps.get(day);
  if (stamp === undefined) {
    stamp = isoDate(day).replaceAll('-', '');
    if (stamps.size >= 10_000) stamps.clear();
    stamps.set(day, stamp);
  }
  return stamp;
}

export function stampDate(stamp: string): string {
  return stamp.replace(/(\d{4})(\d\d)(\d\d)/, '$1-$2-$3');
}
