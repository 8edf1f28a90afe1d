import { useEffect, useState } from 'preact/hooks';
import { API, ApiError, pause, request, sellerId } from './api.js';
import { useEvent } from './view.js';

const RECONNECT_MS = 2000;
/** No message announces midnight, which moves "today", or that the market has fallen behind. */
const REFRESH_MS = sellerId ? 60_000 : 5000;
/** Two of the server's heartbeats, and a margin. */
const SILENCE_MS = 12_000;

/** The state of the stream, and the `Freshness` that follows from it. */
interface Live {
  stream: 'opening' | 'open' | 'lost';
  version: number;
  reconnects: number;
  /** A version for what seldom changes. */
  minutes: number;
}

/** Follows the page's stream with fetch, since EventSource could send a link's token only in the URL. */
export function useLive(): Live {
  const [live, setLive] = useState<Live>({ version: 0, reconnects: 0, minutes: 0, stream: 'opening' });
  // A hidden tab closes its stream: over HTTP/1.1 a browser opens only six connections to a host.
  const [hidden, setHidden] = useState(document.hidden);
  useEvent('visibilitychange', () => setHidden(document.hidden));

  useEffect(() => {
    if (hidden) return;
    let [left, wentSilent] = [false, false];
    let attempt = new AbortController();
    const changed = (stream?: Live['stream'], reconnected = false): void =>
      setLive((old) => ({
        version: old.version + 1,
        reconnects: old.reconnects + Number(reconnected),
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
        const reader = (await request(`${API}/stream`, attempt.signal)).body?.getReader();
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
        if (error instanceof ApiError && !error.temporary) return;
        await pause(RECONNECT_MS);
      }
    }

    const timer = setInterval(() => changed(), REFRESH_MS);
    void keepFollowing().then(() => clearInterval(timer));
    return () => {
      left = true;
      attempt.abort();
      clearInterval(timer);
      setLive((old) => ({ ...old, stream: 'opening' }));
    };
  }, [hidden]);

  return live;
}
