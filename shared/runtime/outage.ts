import { messageOf, UnavailableError } from './errors.js';

// Redis's refusals that say nothing about the command. Inside a script they come wrapped in other text.
const REFUSED =
  /\b(OOM|LOADING|READONLY|MISCONF|BUSY|NOREPLICAS|MASTERDOWN|CLUSTERDOWN|TRYAGAIN|UNBLOCKED|NOAUTH|WRONGPASS)\b/;
// ioredis gives most connection failures no code or class.
const DISCONNECTED =
  /Connection is closed|Stream isn't writeable|max retries per request|Socket timeout|Command timed out|Command aborted|Cluster isn't ready|Cluster redirections|refresh slots cache|startup nodes|sentinels are unreachable|\bE(CONN[A-Z]+|PIPE|TIMEDOUT|HOSTUNREACH|NETUNREACH|NOTFOUND|AI_AGAIN)\b/;

/** Whether an error from a Redis call means "not now" rather than "not this". */
export function isOutage(error: unknown): boolean {
  if (error instanceof UnavailableError) return true;
  const message = messageOf(error);
  return REFUSED.test(message) || DISCONNECTED.test(message);
}
