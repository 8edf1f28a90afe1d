import { useEffect, useRef, useState } from 'preact/hooks';
import { ApiError, pause } from './api.js';

const REFRESH_PAUSE_MS = 750;
const RETRY_MS = 3000;

/** When to load the same thing again. */
export interface Freshness {
  /** Rises whenever the answer may have changed. */
  version: number;
  /** Rises when a silent connection comes back. A load that was under way is probably lost, and starts again. */
  revivals: number;
  /** The least time between two loads. */
  pauseMs?: number;
}

export interface Loaded<T> {
  /** The latest good answer; while `stale`, for an earlier key. */
  data?: T;
  error?: ApiError;
  stale: boolean;
  /** Whether the answer may be out of date: the latest load failed, or none has ended since a silence. */
  behind: boolean;
}

export const lagOf = (answer: unknown): number => (answer as { lagMs?: number } | undefined)?.lagMs ?? 0;

/**
 * Loads when `key` changes, and again when `version` does. Loads for one key run one after another, with a
 * pause: aborting each for the next would starve a busy seller whose reads are slow.
 */
export function useData<T>(
  key: string,
  load: (signal: AbortSignal) => Promise<T>,
  { version, revivals, pauseMs = REFRESH_PAUSE_MS }: Freshness = { version: 0, revivals: 0 },
): Loaded<T> {
  const [state, setState] = useState<{ key?: string; revivals: number; data?: T; error?: ApiError }>({
    revivals,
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
          if (!signal.aborted) setState({ key, revivals, data });
          // The stream has already announced the sales that a lagging answer lacks, and will not do so again.
          due ||= lagOf(data) > 0;
          await pause(pauseMs);
        } catch (thrown) {
          if (signal.aborted) return;
          const error = thrown instanceof ApiError ? thrown : new ApiError(0, 'The answer was cut short');
          setState((old) => ({
            key,
            revivals,
            error,
            data: old.key === key && error.passing ? old.data : undefined,
          }));
          due ||= error.passing;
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
  }, [key, revivals]);
  useEffect(() => refresh.current(), [key, revivals, version]);

  const stale = state.key !== key;
  const error = stale ? undefined : state.error;
  return { data: state.data, error, stale, behind: state.revivals !== revivals || Boolean(error?.passing) };
}
