import { useEffect, useState } from 'preact/hooks';
import { ApiError, apiUrl, pause, request } from './api.js';
import { pathOf } from './source.js';
import type { Freshness } from './use-data.js';

const RECONNECT_MS = 2000;
/** Midnight moves "today" with no event to announce it. */
const REFRESH_MS = 60_000;
/** Nor does any event say that the market has fallen behind. */
const MARKET_REFRESH_MS = 5000;
/** Two of the server's heartbeats, and a margin. */
const SILENCE_MS = 12_000;

export interface Live extends Freshness {
  stream: 'opening' | 'open' | 'lost';
  /** A version for what seldom changes. */
  minutes: number;
}

function useVisible(): boolean {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = (): void => setVisible(!document.hidden);
    document.addEventListener('visibilitychange', update);
    return () => document.removeEventListener('visibilitychange', update);
  }, []);
  return visible;
}

/** Follows the seller's or the market's stream with fetch, since EventSource could send a link's token only in the URL. */
export function useLive(sellerId: string | undefined): Live {
  const [live, setLive] = useState<Live>({ version: 0, revivals: 0, minutes: 0, stream: 'opening' });
  // A hidden tab lets go: over HTTP/1.1 a browser opens only six connections to a host.
  const visible = useVisible();

  useEffect(() => {
    if (!visible) return;
    let [left, wentSilent] = [false, false];
    let attempt = new AbortController();
    const changed = (stream?: Live['stream'], revived = false): void =>
      setLive((old) => ({
        version: old.version + 1,
        revivals: old.revivals + Number(revived),
        minutes: Math.floor(performance.now() / 60_000),
        stream: stream ?? old.stream,
      }));

    function giveUp(): void {
      wentSilent = true;
      attempt.abort();
    }

    async function follow(): Promise<void> {
      attempt = new AbortController();
      let watchdog = setTimeout(giveUp, SILENCE_MS);
      try {
        const { body } = await request(apiUrl(`${pathOf(sellerId)}/stream`), attempt.signal);
        const reader = body?.getReader();
        for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
          clearTimeout(watchdog);
          watchdog = setTimeout(giveUp, SILENCE_MS);
          // Every message means "read again", except a heartbeat, which is one comment line.
          if (/^(:.*\n\n)+$/.test(new TextDecoder().decode(chunk.value))) continue;
          changed('open', wentSilent);
          wentSilent = false;
        }
      } finally {
        clearTimeout(watchdog);
      }
    }

    async function keepFollowing(): Promise<void> {
      while (!left) {
        const error = await follow().catch((thrown: unknown) => thrown);
        if (left) return;
        changed('lost');
        if (error instanceof ApiError && !error.passing) return;
        await pause(RECONNECT_MS);
      }
    }

    const timer = setInterval(() => changed(), sellerId ? REFRESH_MS : MARKET_REFRESH_MS);
    void keepFollowing().then(() => clearInterval(timer));
    return () => {
      left = true;
      attempt.abort();
      clearInterval(timer);
      setLive((old) => ({ ...old, stream: 'opening' }));
    };
  }, [sellerId, visible]);

  return live;
}
