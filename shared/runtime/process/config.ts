import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import ms from 'ms';
import { z } from 'zod';
import { describeIssue, messageOf, OrdertallyError } from '../errors.js';
import { currency, issuesOf, refuse } from '../events/fields.js';
import { timeZone } from '../events/time-zone.js';
import type { StoreOptions } from '../redis/store.js';
import { parseRedisUrl } from '../redis/url.js';

const boolean = z.stringbool({ error: 'must be true or false' });
const flag = boolean.default(false);

function count(min: number, max: number): z.ZodType<number, unknown> {
  const error = `must be a whole number from ${min} to ${max}`;
  return z.coerce.number({ error }).int().min(min).max(max);
}

/** Parses to whole milliseconds. A bare number is refused: days and seconds are both plausible. */
function milliseconds(example: string): z.ZodType<number, string> {
  return z
    .string()
    .transform((text) => (/[a-z]$/i.test(text) ? Math.round(ms(text as ms.StringValue)) : 0))
    .refine(
      (value) => value >= 1000,
      `must be a duration of a second or more with its unit, such as ${example}`,
    );
}

const duration = (fallback: string): z.ZodType<number, unknown> => milliseconds(fallback).prefault(fallback);

/** Node's timers fire at once when set beyond 24 days. */
const timeout = (fallback: string): z.ZodType<number, unknown> =>
  duration(fallback).refine((value) => value <= ms('1d'), 'must be at most 1d');

const matching = (pattern: RegExp, rule: string): z.ZodString => z.string().regex(pattern, rule);

const file = z
  .string()
  .transform((path, context) => {
    try {
      return readFileSync(path);
    } catch (error) {
      return refuse(context, messageOf(error));
    }
  })
  .optional();

const replaced = z
  .never({
    error:
      'is replaced by RETENTION, which is unset by default and then keeps everything. Do not copy the value: ' +
      "RETENTION goes by an order's date, and drops its day's keys too",
  })
  .optional();

const environment = z
  .object({
    REDIS_URL: z.string({ error: 'is required, such as redis://127.0.0.1:6379' }),
    REDIS_CLUSTER: flag,
    REDIS_REPLICAS: count(0, 10).default(0),
    REDIS_CA_FILE: file,
    REDIS_CERT_FILE: file,
    REDIS_KEY_FILE: file,
    REDIS_TLS_SERVERNAME: z.string().optional(),
    REDIS_TLS_VERIFY: boolean.default(true),
    KEY_PREFIX: matching(/^[^{}]*$/, 'must not contain { or }').default(''),
    HASH_TAGS: flag,

    TIME_ZONE: timeZone.default('UTC'),
    CURRENCY: currency.optional(),
    ORDER_RETENTION: replaced,
    BOARD_RETENTION: replaced,
    RETENTION: milliseconds('730d').optional(),
    VERIFY_PER_DAY: count(0, 86_400).default(24),
    SESSION_IDLE: duration('30d'),
    SESSION_LIMIT: count(1, 1e12).default(10_000_000),
    ROW_SOURCE: matching(
      /^((postgres(ql)?|mysql):\/\/|https?:\/\/.*\{id\})/,
      'must be a postgres:// or mysql:// URL, or an http(s):// URL containing {id}',
    ).optional(),
    ROW_TABLE: z.string().optional(),
    ROW_KEY: z.string().default('id'),
    ROW_TIMEOUT: timeout('5s'),
    ROW_CONCURRENCY: count(1, 1000).default(16),
    ORDER_SOURCE: matching(/^(postgres(ql)?|mysql):\/\//, 'must be a postgres:// or mysql:// URL').optional(),
    ORDER_TABLE: z.string().default('ordertally_lines'),
    PRODUCT_TABLE: z.string().optional(),
    SOURCE_POLL: duration('2s'),
    SECRET_KEY: z.string().min(32, 'must have at least 32 characters').optional(),
    SHOP_POLL: duration('30s'),
    SHOP_REREAD: duration('1h'),
    SHOP_TIMEOUT: timeout('20s'),

    ORDERTALLY_HOME: z.string().optional(),
    ROLLUP_DIR: z.string().optional(),
    ROLLUP_MEMORY: matching(
      /^(\d{3,}MB|[1-9]\d*GB)$/,
      'must be a size of 100MB or more, such as 1GB',
    ).default('1GB'),
    QUESTION_TIMEOUT: timeout('10s'),

    CONCURRENCY: count(1, 10_000).default(200),
    BULK_JOBS: boolean.default(true),
    JOB_ATTEMPTS: count(1, 30).default(5),
    JOB_TIMEOUT: timeout('30s'),
    FAILED_RETENTION: duration('30d'),
    STUCK_AFTER: duration('60s'),
    HEALTH_PORT: count(1, 65_535).optional(),

    HOST: z.string().default('127.0.0.1'),
    PORT: count(0, 65_535).default(3000),
    PUBLIC_URL: z.url({ protocol: /^https?$/, error: 'must be an http(s):// URL' }).optional(),
    API_KEY: z.string().optional(),
    READ_API_KEY: z.string().optional(),
    ADMIN_PASSWORD: z.string().optional(),
    LINK_SECRET: z.string().optional(),
    PUBLIC_MARKET: flag,
    PUBLIC_SELLERS: flag,
    PUBLIC_ATTRIBUTES: z
      .string()
      .transform((list) => list.split(',').map((key) => key.trim()))
      .default([]),
    PUBLIC_MIN: count(1, 1e15).default(1),
    CURRENCY_DECIMALS: count(0, 6).default(2),

    LOG_LEVEL: z.enum(['debug', 'info', 'warn', 'error', 'silent']).default('info'),
    LOG_FORMAT: z.enum(['json', 'pretty']).optional(),
  })
  .superRefine((settings, context) => {
    const fault = (name: string, message: string): void =>
      context.addIssue({ code: 'custom', path: [name], message });
    if (/^(postgres|mysql)/.test(settings.ROW_SOURCE ?? '') && !settings.ROW_TABLE) {
      fault('ROW_TABLE', 'is required with a PostgreSQL or MySQL ROW_SOURCE');
    }
    if (settings.ROW_TIMEOUT >= settings.JOB_TIMEOUT && settings.ROW_SOURCE) {
      fault('ROW_TIMEOUT', 'must be shorter than JOB_TIMEOUT');
    }
    if (settings.API_KEY && settings.API_KEY === settings.READ_API_KEY) {
      fault('READ_API_KEY', 'must differ from API_KEY, or readers could write');
    }
    if (!settings.REDIS_CERT_FILE !== !settings.REDIS_KEY_FILE) {
      fault('REDIS_CERT_FILE', 'and REDIS_KEY_FILE must be set together');
    }
    const tlsSetting = settings.REDIS_CA_FILE || settings.REDIS_CERT_FILE || settings.REDIS_TLS_SERVERNAME;
    if ((tlsSetting || !settings.REDIS_TLS_VERIFY) && !settings.REDIS_URL.startsWith('rediss')) {
      fault('REDIS_URL', 'must start with rediss for the TLS settings to be used');
    }
    try {
      parseRedisUrl(settings.REDIS_URL, settings.REDIS_CLUSTER);
    } catch (error) {
      fault('REDIS_URL', messageOf(error));
    }
  });

/** The settings under their variables' names. Durations are in milliseconds. */
export type Config = z.output<typeof environment>;

/** An empty variable counts as unset, as Compose passes unset ones on that way. */
export function loadConfig(variables: NodeJS.ProcessEnv): Config {
  const given = Object.entries(variables).filter(([, value]) => value);
  const result = environment.safeParse(Object.fromEntries(given));
  if (result.success) return result.data;
  const lines = issuesOf(result.error).map(describeIssue);
  throw new OrdertallyError(['Bad configuration:', ...lines].join('\n  '));
}

/** Where the private Redis and `rollup` keep their files. */
export const homeOf = ({ ORDERTALLY_HOME }: { ORDERTALLY_HOME?: string | undefined }): string =>
  resolve(ORDERTALLY_HOME || join(homedir(), '.ordertally'));

/** What a client must know of the fleet's settings. */
export function fleetOptions(config: Config): FleetOptions {
  return {
    timeZone: config.TIME_ZONE,
    sessionIdleMs: config.SESSION_IDLE,
    secretKey: config.SECRET_KEY,
    publicSellers: config.PUBLIC_SELLERS,
  };
}

interface FleetOptions {
  timeZone: string;
  sessionIdleMs: number;
  secretKey: string | undefined;
  publicSellers: boolean;
}

export function storeOptions(config: Config): StoreOptions {
  return {
    redisUrl: config.REDIS_URL,
    cluster: config.REDIS_CLUSTER,
    keyPrefix: config.KEY_PREFIX,
    hashTags: config.HASH_TAGS,
    replicas: config.REDIS_REPLICAS,
    tls: {
      ca: config.REDIS_CA_FILE,
      cert: config.REDIS_CERT_FILE,
      key: config.REDIS_KEY_FILE,
      servername: config.REDIS_TLS_SERVERNAME,
      ...(!config.REDIS_TLS_VERIFY && { rejectUnauthorized: false }),
    },
  };
}
