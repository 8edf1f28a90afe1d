import { z } from 'zod';
import { currency } from '../../runtime/events/fields.js';
import { timeZone } from '../../runtime/events/time-zone.js';
import type { WooSettings } from '../settings.js';
import { ShopError, WooApi } from './api.js';

export interface ShopFacts {
  /** Undefined if the shop has only an offset, and no zone keeps that all year. */
  timeZone?: string | undefined;
  currency?: string;
}

const TIMEOUT_MS = 10_000;

const site = z.object({ timezone_string: z.string().nullish(), gmt_offset: z.coerce.number().optional() });

function zoneOf(index: unknown): string | undefined {
  const { timezone_string: name, gmt_offset: hours = Number.NaN } = site.safeParse(index).data ?? {};
  // These zones' signs are the reverse of their offsets'.
  const fixed = hours === 0 ? 'UTC' : `Etc/GMT${hours > 0 ? '-' : '+'}${Math.abs(hours)}`;
  return timeZone.safeParse(name || fixed).data;
}

/** Shows that the address is a WooCommerce whose orders the key may read. */
export async function inspectShop(settings: WooSettings): Promise<ShopFacts> {
  const api = new WooApi(settings, TIMEOUT_MS);
  await api.list('/wc/v3/orders', { per_page: 1, _fields: 'id' });
  const code = z.object({ code: currency }).safeParse(await api.get('/wc/v3/data/currencies/current'))
    .data?.code;
  if (!code) throw new ShopError("the shop's currency is not one of ISO 4217");
  return { currency: code, timeZone: zoneOf(await api.get('/', { _fields: 'timezone_string,gmt_offset' })) };
}
