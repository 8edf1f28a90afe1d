/** Purging a seller from everywhere: its own keys, other domains' and the jobs that carry its events. */
import { QUEUES } from '../queues.js';
import { purgeSeller } from '../rankings/sellers/directory.js';
import { type Erasure, eraseFromJobs } from '../runtime/bullmq/erase.js';
import { ERASED } from '../runtime/events/events.js';
import { JsonScanner, parseKeepingDigits, type Span } from '../runtime/events/json-text.js';
import { encodeId } from '../runtime/redis/keyspace.js';
import type { Store } from '../runtime/redis/store.js';
import { PARTS } from './backup/export.js';

const SELLERS_QUEUES = QUEUES.filter(({ subject }) => subject.includes('sellerId')).map(({ name }) => name);

const literal = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

function spansOf(text: string): Span[] {
  try {
    return [...new JsonScanner(text).spans()];
  } catch {
    return [{ start: 0, end: text.length }];
  }
}

function sellerOf(text: string): string | undefined {
  try {
    const { sellerId } = parseKeepingDigits(text) as { sellerId?: unknown };
    if (typeof sellerId === 'string' || typeof sellerId === 'number') return `${sellerId}`;
  } catch {}
}

function erasureOf(sellerId: string): Erasure {
  const id = literal(sellerId);
  // An escape may spell the id differently, so any text with a backslash has to be parsed.
  const mayMention = new RegExp(`${id}|\\\\`);
  // This finds the seller in what is no event, such as a nested array or text that is not JSON, quoted or not.
  const asSellerId = new RegExp(
    `seller_?[iI]d\\\\*["']?\\s*:\\s*(\\\\*["']${id}\\\\*["']|${id}\\s*([,}]|$))`,
  );
  const named = new RegExp(`(?<![A-Za-z\\d])(${id}|${literal(encodeId(sellerId))})(?![A-Za-z\\d])`);

  function isOwn(event: string): boolean {
    const seller = sellerOf(event);
    return seller === undefined ? asSellerId.test(event) : seller === sellerId;
  }

  return {
    shows: (text) => named.test(text),
    // Other events keep their text and their positions, which receipts and partly done jobs go by.
    edit(text) {
      if (!mayMention.test(text)) return undefined;
      let [edited, from, others] = ['', 0, 0];
      for (const { start, end } of spansOf(text)) {
        const event = text.slice(start, end);
        if (isOwn(event)) [edited, from] = [edited + text.slice(from, start) + ERASED, end];
        else if (event !== ERASED) others++;
      }
      return edited ? { text: edited + text.slice(from), isEmpty: others === 0 } : undefined;
    },
  };
}

/** Removes all that Redis has of a seller. False if it had neither figures, settings nor events. */
export async function eraseSeller(store: Store, sellerId: string): Promise<boolean> {
  // Its shop goes first, then its queued events, and last its own keys, so that no event starts the seller afresh.
  for (const part of PARTS) await part.erase?.(store, sellerId);
  const erase = (): Promise<boolean> => eraseFromJobs(store, SELLERS_QUEUES, erasureOf(sellerId));
  // Twice: a job that ends before the first round meets it may have made other jobs behind that round.
  const inJobs = [await erase(), await erase()].includes(true);
  return (await purgeSeller(store, sellerId)) || inJobs;
}
