import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { createHttp } from '../../src/kernel/http-client.ts';
import { proxyFor } from '../../src/lib/proxy.ts';
import { listen } from '../support/model-server.js';
import { userProxy } from '../support/web.js';
import { hasProgram, put, requires, root, start, tempFolder, world } from '../support/world.js';

async function server(answer = (_, response) => response.end('ok')) {
  const requests = [];
  const { url, close } = await listen((request, response) => requests.push(request) && answer(request, response));
  onTestFinished(close);
  return { url, requests, port: Number(new URL(url).port) };
}

function client(env = {}) {
  const http = createHttp(env);
  onTestFinished(() => http[Symbol.asyncDispose]());
  return http;
}

const redirectTo = (location) => (_, response) => response.writeHead(307, { location }).end();

test('a model on loopback is reached directly, though HTTP_PROXY is set', async () => {
  const proxy = await server((_, response) => response.writeHead(403).end());
  const w = await world({ env: { HTTP_PROXY: proxy.url } });
  expect([(await w.run()).result.answer, proxy.requests]).toEqual(['done', []]);
});

test('no spelling of loopback has a proxy, and a name that only looks like it has', () => {
  const isProxied = (host) => proxyFor(new URL(`https://${host}:8000`), { HTTP_PROXY: 'proxy.test:1' }) !== undefined;
  const own = [
    'localhost',
    'LocalHost.',
    'a.b.localhost',
    '127.8.9.1',
    '127.1',
    '0.0.0.0',
    '[::1]',
    '[::ffff:127.0.0.1]',
  ];
  expect(own.filter(isProxied)).toEqual([]);
  const others = ['localhost.example', 'mylocalhost', '127.0.0.1.example', '128.0.0.1', '[::2]'];
  expect(others.filter(isProxied)).toEqual(others);
});

test('a redirect to another origin carries no key, under whatever name', async () => {
  const other = await server();
  const first = await server((request, response) => redirectTo(request.url === '/' ? '/on' : other.url)(0, response));
  const headers = { Authorization: 'Bearer k', 'x-api-key': 'k', range: 'bytes=1-' };
  expect(await (await client().fetch(first.url, { headers })).text()).toBe('ok');
  expect(first.requests[1].headers).toMatchObject({ authorization: 'Bearer k', 'x-api-key': 'k' });
  expect(Object.keys(other.requests[0].headers).sort()).toEqual(['connection', 'host', 'range']);
});

test('a request with a body is not redirected, and redirects without end are given up', async () => {
  const { url, requests } = await server(redirectTo('/again'));
  expect([(await client().fetch(url, { method: 'POST', body: 'x' })).status, requests.length]).toEqual([307, 1]);
  await expect(client().fetch(url)).rejects.toThrow('more than 5 redirects');
});

test('a name and a password in an address are sent as credentials', async () => {
  const { url, requests } = await server();
  await client().fetch(url.replace('//', '//me:p%40ss@'));
  expect(requests[0].headers.authorization).toBe(`Basic ${btoa('me:p@ss')}`);
});

test('the connection that a HEAD has warmed serves the next request', async () => {
  const { url, requests } = await server();
  const http = client();
  await (await http.fetch(url, { method: 'HEAD' })).text();
  await setImmediate();
  await (await http.fetch(url, { method: 'POST', body: 'x' })).text();
  expect(requests[1].socket === requests[0].socket).toBe(true);
});

test('a cut connection says so, before the headers or after them', async () => {
  const { url } = await server((request, response) =>
    request.url === '/early' ? response.destroy() : response.write('half', () => response.destroy()),
  );
  const read = async (path) => (await client().fetch(url + path)).text();
  for (const path of ['/early', '/late'])
    await expect(read(path)).rejects.toMatchObject({ code: 'ECONNRESET', message: 'the connection was cut' });
});

test('cancelling a body closes its connection', async () => {
  const { url, requests } = await server((_, response) => response.write('more'));
  await (await client().fetch(url)).body.cancel();
  await expect.poll(() => requests[0].socket.destroyed).toBe(true);
});

test('over a given connection, the target is sent as it was written, and the connection ends with the response', async () => {
  const { port, requests } = await server();
  const socket = connect(port, '127.0.0.1');
  expect(await (await client().fetchOver(socket, '/a/../b', {})).text()).toBe('ok');
  expect(requests[0].url).toBe('/a/../b');
  await expect.poll(() => socket.destroyed).toBe(true);
});

test('a proxy that refuses a tunnel is named as the cause', async () => {
  const proxy = await listen(() => {});
  onTestFinished(proxy.close);
  proxy.server.on('connect', (_, socket) => socket.end('HTTP/1.1 407 Who\r\n\r\n'));
  const w = await world({ env: { HTTPS_PROXY: proxy.url, HEDDLE_BASE_URL: 'https://far.test/v1' } });
  expect((await w.run()).result.cause).toMatchObject({
    code: 'unreachable',
    message: expect.stringMatching(/the proxy answered HTTP 407.*HTTPS_PROXY/),
  });
});

test('a private authority is trusted only by NODE_EXTRA_CA_CERTS, directly and through a proxy', async (context) => {
  requires(context, hasProgram('openssl'), 'apt-get install openssl');
  const [key, cert] = ['key', 'cert'].map((name) => join(tempFolder(), name));
  const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=DNS:far.test,IP:127.0.0.1'];
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject], {
    stdio: 'ignore',
  });
  const w = await world();
  put(join(w.home, 'config.toml'), '[models]\nretries = 0');
  const secure = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, async (request, response) => {
    const body = Buffer.concat(await Array.fromAsync(request));
    const reply = await fetch(w.model.url + request.url, { method: 'POST', body });
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(await reply.text());
  });
  await once(secure.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void secure.close());
  const { port } = secure.address();
  const proxy = await userProxy({}, port);
  for (const host of [`127.0.0.1:${port}`, 'far.test']) {
    const env = { HTTPS_PROXY: proxy.url, HEDDLE_BASE_URL: `https://${host}/v1` };
    expect((await w.cli(['run', 'go'], { env })).stderr).toContain('TLS failed');
    expect((await w.cli(['run', 'go'], { env: { ...env, NODE_EXTRA_CA_CERTS: cert } })).stdout).toBe('done\n');
  }
});

test("the library leaves the dispatcher of its embedder's fetch alone", async () => {
  const w = await world();
  const program = `
    const slot = Symbol.for('undici.globalDispatcher.1');
    const own = { dispatch() {} };
    globalThis[slot] = own;
    const heddle = await (await import('heddle')).open({ workspace: process.argv[1] });
    console.log((await heddle.run('go')).answer, globalThis[slot] === own);
    await heddle.close();`;
  const { done } = start(process.execPath, ['--input-type=module', '-e', program, w.workspace], {
    cwd: root,
    env: w.env,
  });
  expect((await done).stdout).toBe('done true\n');
});
