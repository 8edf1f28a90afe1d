import { useEffect, useRef, useState } from 'preact/hooks';
import { ApiError } from './api.js';

const REFRESH_PAUSE_MS = 750;
const RETRY_MS = 3000;

export const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export interface Loaded<T> {
  /** The latest good answer; while `stale`, for an earlier key. */
  data?: T;
  error?: ApiError;
  stale: boolean;
}

/**
 * Loads when `key` changes, and again when `version` does. Loads for one key run one after another, with a
 * pause: aborting each for the next would starve a busy seller whose reads are slow.
 */
export function useData<T>(
  key: string,
  version: number,
  load: (signal: AbortSignal) => Promise<T>,
): Loaded<T> {
  const [state, setState] = useState<{ key?: string; data?: T; error?: ApiError }>({});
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
          if (!signal.aborted) setState({ key, data });
          await pause(REFRESH_PAUSE_MS);
        } catch (thrown) {
          if (signal.aborted) return;
          const error = thrown instanceof ApiError ? thrown : new ApiError(0, 'The answer was cut short');
          setState((old) => ({ key, error, data: old.key === key && error.passing ? old.data : undefined }));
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
  }, [key]);
  useEffect(() => refresh.current(), [key, version]);

  const stale = state.key !== key;
  return { data: state.data, error: stale ? undefined : state.error, stale };
}
