import { once } from 'node:events';
import { expect, test } from 'vitest';
import { call } from '../../support/model-server.js';
import { sh, stepping } from '../../support/steps.js';
import { allow, site } from '../../support/web.js';
import { requiresSandbox, world } from '../../support/world.js';

const get = (url) => call('fetch', { url });
const OWN = `node -e "require('http').createServer((q, r) => r.end('own')).listen(process.env.PORT, () => console.log('up'))" > /tmp/log & until grep -q up /tmp/log; do sleep 0.05; done`;

test('a yes holds for the session, a no for the run, and a silent port asks nothing', async () => {
  const [app, other, silent] = [await site({ '/': 'the app' }), await site({}), await site({})];
  await once(silent.server.close(), 'close');
  const turn = [get(app.url), get(silent.url)];
  const w = await world({ script: [...turn, get(other.url), get(other.url), 'done', ...turn, 'done'] });
  const asked = [];
  const heddle = await w.open({ approve: ({ hosts }) => asked.push(...hosts) === 1 });
  for (const goal of ['Look', 'Again']) await heddle.run(goal, { session: 's' });
  expect(asked).toEqual([`localhost:${app.port}`, `localhost:${other.port}`]);
  expect([app.requests.length, other.requests.length]).toEqual([2, 0]);
});

test("under a rule, a redirect from outside gets nowhere, and the run's own server takes the port", async (context) => {
  requiresSandbox(context);
  const app = await site({ '/': 'the app' });
  const outside = await site((_, response) => response.writeHead(302, { location: app.url }).end());
  const w = await stepping([
    sh('true'),
    get(outside.url),
    get(app.url),
    sh(`export PORT=${app.port}; ${OWN}`),
    get(app.url),
  ]);
  allow(w, outside);
  await w.run('--allow', `host:localhost:${app.port}`);
  const [, redirected, users, , own] = w.results();
  expect(redirected).toContain('An outside site may not lead');
  expect([users, own]).toEqual([expect.stringContaining('the app'), expect.stringMatching(/^own$/m)]);
  expect(app.requests).toHaveLength(1);
});

test.for(['--no-network', '--read-only'])('%s keeps it closed, whatever the rules', async (flag) => {
  const app = await site({ '/': 'the app' });
  const w = await stepping([get(app.url)]);
  await w.run(flag, '--allow', `host:localhost:${app.port}`);
  expect(w.results()).toHaveLength(1);
  expect(app.requests).toEqual([]);
});

test("no rule opens Heddle's own server", async () => {
  const w = await stepping([() => get(url)]);
  const server = w.spawn(['serve', '--port', '0', '--json']);
  await expect.poll(server.output, { timeout: 30_000 }).toContain('"url"');
  const { url } = JSON.parse(/\{.*\}/.exec(server.output())[0]);
  await w.run('--allow', `host:localhost:${new URL(url).port}`);
  server.child.kill();
  await server.done;
  expect(w.results()[0]).toContain("Heddle's own server");
});
