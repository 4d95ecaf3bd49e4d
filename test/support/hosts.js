import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { onTestFinished, vi } from 'vitest';

/**
 * Stands for the user's proxy and for every site behind it, so that no test connects beyond its own servers. `seen`
 * lists what arrived: "host/path" for a request, and "CONNECT host:port" for a tunnel, which leads back to this server.
 */
export async function upstream(answer = (url, response) => response.end(`from ${url.host}`)) {
  const seen = [];
  const server = createServer((request, response) => {
    const url = new URL(request.url.replace(/^\w+:\/\/[^/]+/, ''), `http://${request.headers.host}`);
    seen.push(url.host + url.pathname);
    answer(url, response);
  });
  server.on('clientError', (_error, socket) => {
    seen.push('bytes that are not HTTP');
    socket.destroy();
  });
  server.on('connect', (request, client) => {
    seen.push(`CONNECT ${request.url}`);
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    const site = connect(port, '127.0.0.1').on('error', () => client.destroy());
    client
      .on('error', () => site.destroy())
      .pipe(site)
      .pipe(client);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { seen, port, env: { HTTP_PROXY: `http://127.0.0.1:${port}` } };
}

/** The library reads this process's variables, which must not lead a test to this machine's proxy or registries. */
export function useOnly(env) {
  for (const name of new Set([...Object.keys(process.env), ...Object.keys(env)])) vi.stubEnv(name, env[name]);
  onTestFinished(() => void vi.unstubAllEnvs());
}
