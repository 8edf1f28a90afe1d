import { useEffect, useState } from 'preact/hooks';
import { ApiError, apiUrl, request, sellerPath } from './api.js';
import { pause } from './use-data.js';

const RECONNECT_MS = 2000;
/** Midnight moves "today" with no event to announce it. */
const REFRESH_MS = 60_000;

export interface Live {
  /** Rises whenever the seller's figures may have changed. */
  version: number;
  connected: boolean;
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

/** Follows the seller's stream with fetch, since EventSource could send a link's token only in the URL. */
export function useLive(sellerId: string): Live {
  const [live, setLive] = useState<Live>({ version: 0, connected: false });
  // A hidden tab lets go: over HTTP/1.1 a browser opens only six connections to a host.
  const visible = useVisible();

  useEffect(() => {
    if (!visible) return;
    const leaving = new AbortController();
    const { signal } = leaving;
    const changed = (connected?: boolean): void =>
      setLive((old) => ({ version: old.version + 1, connected: connected ?? old.connected }));

    async function follow(): Promise<void> {
      const reader = (await request(apiUrl(`${sellerPath(sellerId)}/stream`), signal)).body?.getReader();
      for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
        // Every message means "read again", except a heartbeat, which is one comment line.
        if (!/^(:.*\n\n)+$/.test(new TextDecoder().decode(chunk.value))) changed(true);
      }
    }

    async function keepFollowing(): Promise<void> {
      while (!signal.aborted) {
        const error = await follow().catch((thrown: unknown) => thrown);
        if (signal.aborted) return;
        changed(false);
        if (error instanceof ApiError && !error.passing) return;
        await pause(RECONNECT_MS);
      }
    }

    const timer = setInterval(() => changed(), REFRESH_MS);
    void keepFollowing().then(() => clearInterval(timer));
    return () => {
      leaving.abort();
      clearInterval(timer);
    };
  }, [sellerId, visible]);

  return live;
}
