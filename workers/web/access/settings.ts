import { isIPv4 } from 'node:net';
import { OrdertallyError } from '../../../shared/runtime/errors.js';
import type { Config } from '../../../shared/runtime/process/config.js';

export type AccessSettings = Pick<
  Config,
  'HOST' | 'PORT' | 'PUBLIC_URL' | 'API_KEY' | 'READ_API_KEY' | 'ADMIN_PASSWORD' | 'LINK_SECRET'
>;

/** Judged by the name alone: where another name points is up to whoever owns it. */
export function isLoopback(host: string): boolean {
  return ['localhost', '::1', '[::1]'].includes(host.toLowerCase()) || (isIPv4(host) && /^127\./.test(host));
}

/** Setting any one credential closes every route, so that none is left open by accident. */
export function isOpen({ API_KEY, READ_API_KEY, ADMIN_PASSWORD }: AccessSettings): boolean {
  return !API_KEY && !READ_API_KEY && !ADMIN_PASSWORD;
}

/** Where people reach the server. */
export function publicOrigin({ PUBLIC_URL, HOST, PORT }: AccessSettings): string {
  const host = ['0.0.0.0', '::'].includes(HOST) ? 'localhost' : HOST;
  return new URL(PUBLIC_URL ?? `http://${host.includes(':') ? `[${host}]` : host}:${PORT}`).origin;
}

function faultIn(settings: AccessSettings): string | undefined {
  const { HOST, PUBLIC_URL, API_KEY, READ_API_KEY, ADMIN_PASSWORD, LINK_SECRET } = settings;
  const url = PUBLIC_URL ? new URL(PUBLIC_URL) : undefined;
  const missing = (['API_KEY', 'ADMIN_PASSWORD'] as const).filter((name) => !settings[name]).join(' and ');
  if (missing && !isLoopback(HOST)) return `HOST: ${HOST} is not loopback, so ${missing} must be set`;
  if (missing && url && !isLoopback(url.hostname))
    return `PUBLIC_URL: is not loopback, so ${missing} must be set`;
  if (url && url.pathname !== '/') return 'PUBLIC_URL: must have no path; give the server a host of its own';
  if (LINK_SECRET && isOpen(settings))
    return 'LINK_SECRET: guards nothing until API_KEY or ADMIN_PASSWORD is set';
  if (ADMIN_PASSWORD && ADMIN_PASSWORD === READ_API_KEY)
    return 'READ_API_KEY: must differ from ADMIN_PASSWORD, or readers could write';
  if ([API_KEY, READ_API_KEY].some((key) => key && !/^[!-~]+$/.test(key)))
    return 'API_KEY and READ_API_KEY: must be ASCII without spaces, as they travel in a header';
  return undefined;
}

/** Not part of `loadConfig`: workers share HOST for their probes, and need no credentials. */
export function checkAccessSettings(settings: AccessSettings): void {
  const fault = faultIn(settings);
  if (fault) throw new OrdertallyError(`Bad configuration:\n  ${fault}`);
}
