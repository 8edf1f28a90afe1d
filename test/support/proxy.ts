import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/** Stands between clients and the Redis on a loopback port, and breaks their connections when asked. */
export async function spawnProxy(redisPort: number) {
  const sockets = new Set<Socket>();
  let wanted: { request: RegExp; done(): void } | undefined;
  let refusing = false;

  const server = createServer({ noDelay: true }, (client) => {
    if (refusing) return void client.resetAndDestroy();
    const redis = connect({ host: '127.0.0.1', port: redisPort, noDelay: true });
    let marked: typeof wanted;
    for (const socket of [client, redis]) {
      sockets.add(socket);
      socket.on('error', () => {}).on('close', () => sockets.delete(socket));
    }
    client.on('close', () => redis.end());
    redis.on('close', () => client.end());

    client.on('data', (bytes) => {
      if (wanted?.request.test(bytes.toString('latin1'))) marked = wanted;
      if (redis.writable) redis.write(bytes);
    });
    redis.on('data', (bytes) => {
      if (!client.writable) return;
      if (!marked || marked !== wanted) return void client.write(bytes);
      client.end(bytes.subarray(0, bytes.length >> 1));
      redis.end();
      wanted = undefined;
      marked.done();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const cutAll = () => {
    for (const socket of sockets) socket.destroy();
  };

  return {
    url: `redis://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** Lets the next request that matches through, and closes its connection halfway through the reply. */
    cutReply: (request: RegExp) =>
      new Promise<void>((done) => {
        wanted = { request, done };
      }),
    /** Closes every connection and turns new ones away until `open`. */
    shut() {
      refusing = true;
      cutAll();
    },
    open() {
      refusing = false;
    },
    async stop() {
      cutAll();
      await once(server.close(), 'close');
    },
  };
}
