import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { TLSSocket } from 'node:tls';
import { onTestFinished } from 'vitest';

const SSL_REQUEST = Buffer.from([0, 0, 0, 8, 4, 210, 22, 47]);

function refusal() {
  const fields = Buffer.from('SFATAL\0C28000\0Mno pg_hba.conf entry\0\0');
  return Buffer.concat([Buffer.from([69, 0, 0, 0, fields.length + 4]), fields]);
}

/**
 * Gives PGlite what it lacks: TLS if there is a `certificate`, a `pg_hba.conf` that `refuses` plain or tls
 * connections, and queries that hang, which are those that match `withholds`.
 */
export async function postgresFront(url, { certificate = null, refuses = null, withholds = null }) {
  const { port } = new URL(url);
  const sockets = new Set();
  const front = { url: '', sessions: [], withheld: [] };
  const track = (socket) => {
    sockets.add(socket.on('error', () => {}));
    return socket;
  };

  function serve(client, kind, startup) {
    if (kind === refuses) return client.end(refusal());
    front.sessions.push(kind);
    const database = track(connect(Number(port), '127.0.0.1'));
    database.pipe(client);
    database.write(startup);
    client.on('close', () => database.end());
    client.on('data', (bytes) =>
      withholds?.test(`${bytes}`) ? front.withheld.push(`${bytes}`) : database.write(bytes),
    );
  }

  const server = createServer((socket) => {
    track(socket).once('data', (first) => {
      if (!SSL_REQUEST.equals(first)) return serve(socket, 'plain', first);
      socket.write(certificate ? 'S' : 'N');
      const client = certificate ? track(new TLSSocket(socket, { isServer: true, ...certificate })) : socket;
      if (certificate) client.once('data', (startup) => serve(client, 'tls', startup));
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const close = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(close);
  return Object.assign(front, { url: url.replace(port, server.address().port), close });
}
