import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { listen } from '../../support/model-server.js';
import { hasProgram, put, requires, world } from '../../support/world.js';

const WEIGHTS = Buffer.from(Array.from({ length: 200_000 }, (_, i) => i % 251));

/**
 * A hub that offers only the smaller Qwen, as bytes that are no model. With an empty stand-in for the
 * runtime, each run here ends once the weights are on disk. `local-model.test.js` has the real parts.
 */
async function withHub({ size = WEIGHTS.length, serve = (response, bytes) => response.end(bytes) } = {}) {
  const ranges = [];
  const oid = createHash('sha256').update(WEIGHTS).digest('hex');
  const hub = await listen(({ url, headers }, response) => {
    if (!url.includes('Qwen3-0.6B')) return response.writeHead(403).end();
    if (url.startsWith('/api/')) return response.end(JSON.stringify([{ path: 'm-Q8_0.gguf', size, lfs: { oid } }]));
    if (!url.startsWith('/cdn/')) return response.writeHead(302, { location: `/cdn${url}` }).end();
    const from = Number(/\d+/.exec(headers.range) ?? 0);
    ranges.push(from);
    serve(response.writeHead(from ? 206 : 200), WEIGHTS.subarray(from), ranges.length);
  });
  onTestFinished(hub.close);
  const w = await world({ env: { HEDDLE_MODEL: '', HEDDLE_BASE_URL: '', HF_ENDPOINT: hub.url } });
  put(join(w.home, 'packages/node-llama-cpp-3.21.1/node_modules/node-llama-cpp/index.js'), '');
  return { ...w, ranges, file: join(w.home, 'models/Qwen--Qwen3-0.6B-GGUF.gguf') };
}

test('takes the best model that can be fetched, and says which, how large, and what it is good for', async () => {
  const w = await withHub();
  const { stderr } = await w.cli(['run', 'go']);
  expect(stderr).toMatch(
    /Fetching Qwen\/Qwen3-0\.6B-GGUF \(200 kB\).*100% of 200 kB.*Using local\/Qwen\/Qwen3-0\.6B-GGUF.*for trying Heddle out/s,
  );
  expect(readFileSync(w.file).equals(WEIGHTS)).toBe(true);
  expect((await w.cli(['run', 'go'], { env: { HEDDLE_OFFLINE: '1' } })).stderr).toContain(
    'Using local/Qwen/Qwen3-0.6B-GGUF',
  );
  expect(w.ranges).toEqual([0]);
});

test('a download goes on from where a kill or a cut connection left it', async () => {
  const serve = (response, bytes, count) => {
    if (count === 3) response.end(bytes);
    else response.write(bytes.subarray(0, 50_000), () => count === 2 && setTimeout(() => response.destroy(), 200));
  };
  const w = await withHub({ serve });
  const first = w.spawn(['run', 'go']);
  await expect.poll(first.output, { timeout: 20_000 }).toContain('Downloading');
  first.child.kill('SIGKILL');
  await first.done;
  expect(existsSync(w.file)).toBe(false);
  await w.cli(['run', 'go']);
  expect(w.ranges).toHaveLength(3);
  expect(w.ranges[1]).toBeGreaterThan(0);
  expect(w.ranges[2]).toBeGreaterThan(w.ranges[1]);
  expect(readFileSync(w.file).equals(WEIGHTS)).toBe(true);
});

test('two first runs at once download once', async () => {
  const w = await withHub({ serve: (response, bytes) => setTimeout(() => response.end(bytes), 500) });
  await Promise.all([w.cli(['run', 'go']), w.cli(['run', 'go'])]);
  expect(w.ranges).toEqual([0]);
});

test('damaged weights are never kept', async () => {
  const w = await withHub({ serve: (response, bytes) => response.end(Buffer.alloc(bytes.length)) });
  expect(await w.cli(['run', 'go'])).toMatchObject({ code: 2, stderr: expect.stringContaining('arrived damaged') });
  expect(existsSync(w.file)).toBe(false);
});

test('nothing is downloaded if the disk has no room for it', async () => {
  const w = await withHub({ size: 1e15 });
  expect(await w.cli(['run', 'go'])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/needs 1000000\.0 GB .* is free\. Make room/),
  });
  expect(w.ranges).toEqual([]);
});

test('at a terminal it asks first', async (context) => {
  requires(context, hasProgram('script'), 'apt-get install bsdutils');
  const w = await withHub();
  const { child, done, output } = w.terminal(['run', 'go', '--model', 'local/auto']);
  await expect.poll(output, { timeout: 20_000 }).toMatch(/^Download Qwen.*200 kB.*Go ahead\? \[y\/N\]/ms);
  child.stdin.write('n\r');
  expect([(await done).code, w.ranges]).toEqual([3, []]);
});
