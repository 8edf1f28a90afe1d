import { useEffect, useRef, useState } from 'preact/hooks';
import { ApiError, getJson, pause } from './api.js';

const REFRESH_PAUSE_MS = 750;
const RETRY_MS = 3000;

/** When to load the same thing again. */
export interface Freshness {
  /** Rises whenever the answer may have changed. */
  version?: number;
  /** Rises when a silent connection comes back. A load that was under way is probably lost, and starts again. */
  reconnects?: number;
  /** The least time between two loads. */
  pauseMs?: number;
}

/** Gives undefined if there is nothing to load. */
export type Load<T> = (signal: AbortSignal) => Promise<T | undefined>;

export interface Loaded<T> {
  /** The latest good answer; while `stale`, for an earlier subject. */
  data?: T;
  error?: ApiError;
  stale: boolean;
  /** Whether the answer may be out of date: the latest load failed, or none has ended since a silence. */
  behind: boolean;
}

export const lagOf = (answer: unknown): number => (answer as { lagMs?: number } | undefined)?.lagMs ?? 0;

/**
 * Loads when `subject` changes, and again when `version` does. Loads for one subject run one after another, with a
 * pause: aborting each for the next would starve a busy seller whose reads are slow.
 */
export function useData<T>(subject: unknown, load: Load<T>, freshness: Freshness = {}): Loaded<T> {
  const { version, reconnects = 0, pauseMs = REFRESH_PAUSE_MS } = freshness;
  const key = JSON.stringify(subject);
  const [state, setState] = useState<{ key?: string; reconnects: number; data?: T; error?: ApiError }>({
    reconnects,
  });
  const refresh = useRef(() => {});

  useEffect(() => {
    const leaving = new AbortController();
    const { signal } = leaving;
    let [due, running] = [false, false];

    async function run(): Promise<void> {
      running = true;
      while (due && !signal.aborted) {
        due = false;
        try {
          const data = await load(signal);
          if (!signal.aborted) setState({ key, reconnects, data });
          // The stream has already announced the sales that a lagging answer lacks, and will not do so again.
          due ||= lagOf(data) > 0;
          await pause(pauseMs);
        } catch (thrown) {
          if (signal.aborted) return;
          const error = thrown instanceof ApiError ? thrown : new ApiError(0, 'The answer was cut short');
          setState((old) => ({
            key,
            reconnects,
            error,
            ...(old.key === key && error.temporary && { data: old.data }),
          }));
          due ||= error.temporary;
          await pause(RETRY_MS);
        }
      }
      running = false;
    }

    refresh.current = () => {
      due = true;
      if (!running) void run();
    };
    return () => leaving.abort();
  }, [key, reconnects]);
  useEffect(() => refresh.current(), [key, reconnects, version]);

  const stale = state.key !== key;
  const error = stale ? undefined : state.error;
  const behind = state.reconnects !== reconnects || Boolean(error?.temporary);
  return { data: state.data, error, stale, behind };
}

/** Reads an address, if there is one. */
export function useJson<T>(url: string | false, freshness?: Freshness): Loaded<T> {
  return useData(url, async (signal) => (url ? getJson<T>(url, signal) : undefined), freshness);
}
