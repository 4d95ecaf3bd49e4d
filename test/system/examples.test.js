import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { launcher } from '../support/build.js';
import { call } from '../support/model-server.js';
import { npmEnv } from '../support/packs.js';
import { root, start, world } from '../support/world.js';

function copyOfPack(w) {
  const folder = join(w.folder, 'source');
  cpSync(join(root, 'examples/pack'), folder, { recursive: true, filter: (path) => !path.endsWith('node_modules') });
  return folder;
}

test('the example pack, added from a tarball, works on every surface', async () => {
  const path = 'vendor/a.js';
  const w = await world({
    env: npmEnv(),
    script: [call('locked-files_check', { path }), call('write_file', { path, content: 'x' }), 'done'],
  });
  const source = copyOfPack(w);
  const packed = await start('npm', ['pack', '--silent'], { cwd: source, env: w.env }).done;
  expect(await w.cli(['packs', 'add', join(source, packed.stdout.trim()), '--yes'])).toMatchObject({ code: 0 });
  rmSync(source, { recursive: true });
  const value = { path, lockedBy: 'vendor' };
  const shown = 'vendor/a.js is locked by "vendor".\n';

  expect(await w.cli(['locked-files', 'check', path])).toMatchObject({ code: 0, stdout: shown, stderr: '' });
  expect(await w.cli(['chat'], { input: `/locked-files check ${path}\n` })).toMatchObject({ code: 0, stdout: shown });

  const finished = (await w.run()).events.filter(({ type }) => type === 'tool.finished');
  expect(w.requests[0].tools).toContain('locked-files_check');
  expect(finished).toMatchObject([{ observation: JSON.stringify(value) }, { code: 'vetoed' }]);
  expect(w.has(path)).toBe(false);

  const client = new Client({ name: 'test', version: '1' });
  const server = { command: process.execPath, args: [launcher(), 'mcp'], cwd: w.workspace, env: w.env };
  await client.connect(new StdioClientTransport({ ...server, stderr: 'ignore' }));
  onTestFinished(() => client.close());
  const tools = (await client.listTools()).tools.map(({ name }) => name);
  expect(tools.filter((name) => /locked|packs/.test(name))).toEqual(['locked-files_check']);
  expect((await client.callTool({ name: 'locked-files_check', arguments: { path } })).structuredContent).toEqual(value);

  const token = 'a-token-of-this-test-alone-0123456789';
  const served = w.spawn(['serve', '--port', '0', '--json'], { env: { HEDDLE_TOKEN: token } });
  await expect.poll(served.output, { timeout: 30_000 }).toMatch(/^\{.*\}\n/m);
  const { url } = JSON.parse(/^\{.*\}$/m.exec(served.output())[0]);
  const response = await fetch(`${url}/v1/commands/locked-files_check`, {
    method: 'POST',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    body: JSON.stringify({ path }),
  });
  expect([response.status, await response.json()]).toEqual([200, { kind: 'produced', value }]);
}, 120_000);

test("the example pack's own tests pass", async () => {
  const w = await world({ env: npmEnv() });
  const cwd = copyOfPack(w);
  await w.cli(['packs', 'link'], { cwd });
  expect(await start('npm', ['test'], { cwd, env: w.env }).done).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/pass 2\n.*fail 0\n/),
  });
});

test('the embedding streams a run, asks for approval, and resumes with an answer', async () => {
  const shell = (name) => call('shell', { command: `touch ${name}`, unsandboxed: true });
  const w = await world({
    env: { HEDDLE_SANDBOX: 'auto' },
    script: [shell('refused'), call('ask_user', { question: 'Which name?' }), shell('heron'), 'Made it.'],
  });
  const options = { cwd: w.workspace, env: w.env, input: 'n\nheron, please\ny\n' };
  const { code, stdout } = await start(process.execPath, [join(root, 'examples/embed/main.js'), 'Make a file'], options)
    .done;

  expect(stdout).toMatch(
    /> shell\nAllow shell .*refused.*Which name\?\n.*Allow shell .*heron.*answered: Made it\.\n$/s,
  );
  expect([code, w.has('refused'), w.has('heron')]).toEqual([0, false, true]);
  expect(w.requests.at(-1).results[1]).toContain('heron, please');
});

test('the embedding says in a line why a run cannot start', async () => {
  const w = await world({ env: { HEDDLE_MODEL: 'absent/model', HEDDLE_OFFLINE: '1' } });
  const main = join(root, 'examples/embed/main.js');
  const { code, stderr } = await start(process.execPath, [main, 'Go'], { cwd: w.workspace, env: w.env }).done;
  expect([code, stderr]).toEqual([2, expect.stringMatching(/^.*"absent".*\n$/)]);
});

test('the CI job passes its goal on as text, and fails when the check does, whatever the model says', async () => {
  const files = { 'package.json': '{"scripts":{"test":"exit 1"}}' };
  const script = ({ results }) =>
    results.length > 0 ? 'All tests pass.' : call('write_file', { path: 'a', content: 'x' });
  const w = await world({ files, script });
  const [bin, temporary] = [join(w.folder, 'bin'), join(w.folder, 'temp')];
  for (const folder of [bin, temporary]) mkdirSync(folder);
  symlinkSync(launcher(), join(bin, 'heddle'));
  const goal = '--help "; touch escaped; $(touch escaped)';
  const env = { ...w.env, PATH: [bin, w.env.PATH].join(delimiter), GOAL: goal, RUNNER_TEMP: temporary };
  const { steps } = parse(readFileSync(join(root, 'examples/ci/heddle.yml'), 'utf8')).jobs.work;
  const [work, keep] = steps.flatMap(({ run }) => run ?? []).slice(-2);
  const bash = (text) => start('bash', ['-ec', text], { cwd: w.workspace, env }).done;

  const { code, stdout, stderr } = await bash(work);
  expect([code, stdout], stderr).toEqual([5, '']);
  expect([w.requests[0].said[0], w.has('escaped')]).toEqual([expect.stringContaining(goal), false]);
  expect((await bash(keep)).code).toBe(0);
  expect(readFileSync(join(temporary, 'changes.patch'), 'utf8')).toContain('+++ b/a');
});
