const QUIET_MS = 60_000;

/** Gives a function that says yes at most once a minute, for logging a fault that keeps coming. */
export function throttle(): () => boolean {
  let last = Number.NEGATIVE_INFINITY;
  return () => {
    if (performance.now() - last < QUIET_MS) return false;
    last = performance.now();
    return true;
  };
}
