const latestFirst = (tieBreak) => (a, b) => b.occurredAt - a.occurredAt || tieBreak(a, b);
const descending = (field) => (a, b) => Buffer.compare(Buffer.from(b[field]), Buffer.from(a[field]));
const firstPerItem = (events) =>
  events.filter((event, at) => events.findIndex((e) => e.item === event.item) === at);
const iso = (time) => new Date(time).toISOString();

/** What a token's session must be after these events. Shares no code with the product. */
export function recountSession(events, token) {
  const own = events.filter((event) => event.token === token);
  if (own.length === 0 || own.some(({ type }) => type === 'session.logout')) return null;

  const sets = own.filter(({ type }) => type === 'cart.set');
  const views = own.filter(({ type, item }) => type === 'session.touch' && item);
  const logins = own.filter(({ user }) => user);
  return {
    user: logins.sort(latestFirst(descending('user')))[0]?.user ?? null,
    lastSeen: iso(Math.max(...own.map(({ occurredAt }) => occurredAt))),
    cart: firstPerItem(sets.sort(latestFirst((a, b) => b.count - a.count)))
      .filter(({ count }) => count > 0)
      .sort(descending('item'))
      .reverse()
      .map(({ item, count }) => ({ item, count })),
    viewed: firstPerItem(views.sort(latestFirst(descending('item'))))
      .slice(0, 25)
      .map(({ item, occurredAt }) => ({ item, viewedAt: iso(occurredAt) })),
  };
}
