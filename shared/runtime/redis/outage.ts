import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { messageOf, UnavailableError } from '../errors.js';

// Redis's refusals that say nothing about the command.
const CODES =
  'OOM|LOADING|READONLY|MISCONF|BUSY|NOREPLICAS|MASTERDOWN|CLUSTERDOWN|TRYAGAIN|UNBLOCKED|NOAUTH|WRONGPASS';
// A transaction, and a script before Redis 7, put their own text first.
const WRAPPER = 'EXECABORT [^:]*: |ERR Error running script \\S+ \\S+ \\S+ (?:@user_script: ?\\d+: )+-?';
const REFUSALS = [
  `(?:${CODES}) `,
  'ERR max number of clients',
  // A script met a slot that is moving, or a Cluster that is down.
  '(?:ERR )?(?:Lua s|S)cript attempted to (?:access a non local key|.* while the cluster is down)',
];
// ioredis gives most connection failures no code or class.
const DISCONNECTIONS = [
  'Connection is (?:closed|aborted|discarded)',
  "Stream isn't writeable",
  'Reached the max retries per request',
  'Socket timeout',
  'Command (?:timed out|aborted)',
  "Cluster (?:isn't ready|is ended|is disconnect)",
  'Too many Cluster redirections',
  'Failed to refresh slots cache',
  'None of startup nodes',
  'All sentinels are unreachable',
  'Client network socket disconnected',
  '(?:connect|read|write|getaddrinfo) E(?:CONN[A-Z]+|PIPE|TIMEDOUT|HOSTUNREACH|NETUNREACH|ADDRNOTAVAIL|NOTFOUND|AI_AGAIN)\\b',
];
// Only the start counts: further on an error may quote an id, and a seller called BUSY would be waited out for ever.
const OUTAGE = new RegExp(`^(?:${WRAPPER})?(?:${[...REFUSALS, ...DISCONNECTIONS].join('|')})`);

/** Whether an error from a Redis call means "not now" rather than "not this". */
export function isOutage(error: unknown): boolean {
  return error instanceof UnavailableError || OUTAGE.test(messageOf(error));
}

const SLOT_MOVE = /TRYAGAIN |attempted to access a non local key/;

/** Whether an outage is only that of a Cluster slot on its way to another master. */
export function isSlotMove(error: unknown): boolean {
  const message = messageOf(error);
  // ioredis quotes whatever error followed the last redirection that it allows.
  const [, last] = /^Too many Cluster redirections. Last error: \w+: (.*)/s.exec(message) ?? [];
  return isOutage(error) && (SLOT_MOVE.test(message) || (last !== undefined && !OUTAGE.test(last)));
}

const RETRY_MS = 250;
/** A partial outage lets some calls through, so it is over only after two heartbeats without a failure. */
const QUIET_MS = 2000;

/** Waits out outages, logging each once, and its end with the downtime. */
export class OutageWatch {
  #since: number | undefined;
  #lastFailure = 0;

  constructor(private readonly log: Logger) {}

  get active(): boolean {
    return this.#since !== undefined;
  }

  failed(error: unknown): void {
    this.#lastFailure = Date.now();
    if (this.active) return;
    this.#since = this.#lastFailure;
    this.log.error({ reason: messageOf(error) }, 'Redis is unavailable; waiting for it');
  }

  succeeded(): void {
    if (this.#since === undefined || Date.now() - this.#lastFailure < QUIET_MS) return;
    this.log.info({ downtimeMs: this.#lastFailure - this.#since }, 'Redis is back');
    this.#since = undefined;
  }

  /** Repeats `work`, which must be harmless to repeat, until it succeeds or fails for another reason. */
  async outlast<T>(work: () => Promise<T>): Promise<T> {
    for (;;) {
      try {
        const result = await work();
        this.succeeded();
        return result;
      } catch (error) {
        if (!isOutage(error)) throw error;
        this.failed(error);
        await sleep(RETRY_MS);
      }
    }
  }
}
