/** Stores failed jobs as BullMQ does, far faster than failing them. Each is `{ id, reason, failedAt?, data? }`. */
export async function storeFailed(store, queueName, jobs) {
  const queue = store.queue(queueName);
  for (let from = 0; from < jobs.length; from += 1000) {
    const page = jobs.slice(from, from + 1000).map((job) => ({ failedAt: Date.now(), data: '{}', ...job }));
    await Promise.all(
      page.map(({ id, reason, failedAt, data }) =>
        store.redis.hset(queue.toKey(id), {
          name: 'job',
          data,
          opts: '{}',
          timestamp: failedAt,
          finishedOn: failedAt,
          failedReason: reason,
          atm: 1,
        }),
      ),
    );
    await store.redis.zadd(queue.toKey('failed'), ...page.flatMap(({ id, failedAt }) => [failedAt, id]));
  }
}
