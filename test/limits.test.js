import { execFileSync } from 'node:child_process';
import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { readSaved } from '../src/features/config/consent.ts';
import { parseRule } from '../src/features/config/consent-rules.ts';
import { recordsOf } from '../src/features/documents/eval/beir.ts';
import readJsonLines from '../src/features/documents/readers/formats/jsonl.ts';
import { fromHtml } from '../src/features/documents/readers/parsing/html/blocks.ts';
import { markdownOfPage } from '../src/features/documents/readers/parsing/html/markdown.ts';
import { readManifest as readTask } from '../src/features/eval/tasks/read-task.ts';
import { readManifest } from '../src/features/extend/packs/manifest.ts';
import { tarballDigest } from '../src/features/extend/packs/sources.ts';
import { spansIn } from '../src/features/memory/recall/search/query-dates.ts';
import { createHttp } from '../src/kernel/http-client.ts';
import { readToml } from '../src/kernel/toml.ts';
import { Redactor } from '../src/lib/secrets/redactor.ts';
import { explainFault } from '../src/models/protocols/errors.ts';
import { recoverTextCalls } from '../src/models/structured/text-calls.ts';
import { addressOf } from '../src/store/postgres/address.ts';
import { call, listen } from './support/model-server.js';
import { put, tempFolder, world } from './support/world.js';

const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
const textsOf = ({ blocks }) => blocks.map(({ text }) => text);

describe('a file that could never be read to its end', () => {
  const pipe = (path) => execFileSync('mkfifo', [path]);
  const huge = (path) => {
    put(path, '');
    truncateSync(path, 1e9);
  };

  test.each([
    ['approvals.jsonl', (_, home) => readSaved({ home }), '100 MB'],
    ['package.json', (_, folder) => readManifest(folder), '10 MB'],
    ['pack.tgz', tarballDigest, '200 MB'],
    ['task.toml', readTask, '1 MB'],
    ['corpus.jsonl', (_, folder) => recordsOf(folder, 'corpus.jsonl').next(), '20,000,000 characters'],
  ])('is refused as %s', async (name, read, limit) => {
    for (const [make, cause] of [
      [pipe, 'not a regular file'],
      [huge, limit],
    ]) {
      const folder = tempFolder();
      make(join(folder, name));
      await expect(async () => read(join(folder, name), folder)).rejects.toThrow(cause);
    }
  });

  test('is refused as .gitignore, on which ripgrep would wait', async () => {
    const w = await world();
    pipe(join(w.workspace, '.gitignore'));
    expect((await (await w.open()).invoke('list_files')).reason).toContain('is a pipe');
  });

  test("does not hold up verification as the workspace's package.json", async () => {
    const w = await world({ script: [call('write_file', { path: 'a.txt', content: 'a' }), 'done'] });
    pipe(join(w.workspace, 'package.json'));
    expect((await w.run('--check', 'test -f a.txt # npm test')).result.verdict).toBe('verified');
  });
});

test('arguments, paths, imports and globs past their limits are refused by name', async () => {
  const files = { 'deep.jsonl': `{"role":${nested(50_000)}}`, 'long.jsonl': `${'\n'.repeat(2e6)}{}` };
  const w = await world({ files });
  const heddle = await w.open();
  for (const [command, input, cause] of [
    ['read_file', { path: JSON.parse(nested(50_000)) }, 'nested more than 100 deep'],
    ['write_file', { path: 'a', content: 'a'.repeat(32e6) }, '32,000,000 characters'],
    ['read_file', { path: 'a/'.repeat(50_000) }, '4,096 characters'],
    ['read_file', { path: 'a'.repeat(300) }, '255 bytes'],
    ['sessions import', { file: join(w.workspace, 'deep.jsonl') }, 'nested over 200 deep'],
    ['sessions import', { file: join(w.workspace, 'long.jsonl') }, 'over 2,000,000 lines'],
  ])
    expect(await heddle.invoke(command, input)).toMatchObject({
      code: 'invalid_input',
      reason: expect.stringContaining(cause),
    });
  await expect(w.open({ config: { verify: { protect: ['*a*a*a*a*a*b'] } } })).rejects.toThrow('too complex');
});

test('a call whose arguments nest too deep is not run, and the run goes on', async () => {
  const w = await world({ script: [call('read_file', `{"path":${nested(50_000)}}`), 'done'] });
  expect(await (await w.open()).run('the goal')).toMatchObject({ stop: 'answered' });
  expect(JSON.stringify(w.requests.at(-1).results)).toContain('was not run');
});

test('chat refuses a line that never ends', async () => {
  const w = await world();
  const { child, done } = w.spawn(['chat'], { input: null });
  child.stdin.on('error', () => {}).write('a'.repeat(21e6));
  expect((await done).stderr).toContain('over the limit of 20 MB');
  expect(w.allRequests).toEqual([]);
});

test.each(['directly', 'through a proxy'])('a reply that never ends is given up at its limit, %s', async (way) => {
  const { url: server, close } = await listen((_, response) => response.write('a'.repeat(5000)));
  const [url, env] = way === 'directly' ? [server, {}] : ['http://far.test/', { HTTP_PROXY: server }];
  const http = createHttp(env);
  onTestFinished(() => http[Symbol.asyncDispose]().finally(close));
  await expect((await http.fetch(url, { maxBytes: 4000 })).text()).rejects.toThrow('over the limit of 4 kB');
});

// A pattern that backtracks would take minutes over any of these.
test('long runs of one character or word are read in one pass', () => {
  expect(parseRule(`git${' '.repeat(1e6)}status`, () => false).words).toEqual(['git', 'status']);
  const fault = explainFault(
    { statusCode: 400, responseBody: 'image'.repeat(2e5) },
    {
      id: 'm',
      secrets: new Redactor(),
    },
  );
  expect(fault.code).toBe('request_rejected');
  expect(() => addressOf(`postgres://${'a:'.repeat(5e5)}`)).toThrow('8,000 characters');
});

describe('what is out of the ordinary is read rightly', () => {
  test('a page whose tags are never closed', () => {
    const page = `${'<font>'.repeat(8000)}<p>one</p>two<script>no</script><p>three`;
    expect(textsOf(fromHtml(page))).toEqual(['one', 'two', 'three']);
    expect(textsOf(markdownOfPage(page, 'https://a.test/'))).toEqual(['one\n\ntwo\n\nthree']);
  });

  test('text astray in a table, and rows in a hidden part of it', () => {
    const page = '<table>Note<tr><td>a<td>b</tr><tbody hidden><tr><td>no</table>';
    expect(textsOf(fromHtml(page))).toEqual(['Note', 'a | b']);
  });

  test('an array in a JSON Lines file', async () => {
    expect((await readJsonLines({ bytes: Buffer.from('[\n {\n  "a": 1\n },\n {"a": 2}\n]\n') })).blocks).toEqual([
      { text: 'a: 1', alone: true, lines: [2, 4] },
      { text: 'a: 2', alone: true, lines: [5, 5] },
    ]);
  });

  test.each([
    ['a =\u00a040', 'line 1: not valid TOML (invalid value). It has an invisible character (U+00A0)'],
    ['\na = “b”', 'curly quote'],
    [`${'a.'.repeat(200)}a = 1`, 'nested over 100 deep'],
  ])('odd TOML is refused with its cause: case %#', async (text, cause) => {
    const path = join(tempFolder(), 'heddle.toml');
    put(path, text);
    await expect(readToml(path, 'heddle.toml')).rejects.toThrow(cause);
  });

  test('"Sept", a password with "@" and "?", and a marker inside a call', async () => {
    expect(spansIn('1 Sept 2024')).toEqual(spansIn('2024-09-01'));
    expect(() => addressOf('postgres://me:a@secret?b@db.test/app')).toThrow('In a password');
    expect(addressOf('postgres://me:a@db.test/app?user=me@team&sslcert=/a')).toBe('db.test:5432/app');
    const text = '[TOOL_CALLS][{"name":"act","arguments":{"a":"[TOOL_CALLS]"}}]';
    const { parts } = await recoverTextCalls({ parts: [{ type: 'text', text }] }, [{ name: 'act' }]);
    expect(parts).toMatchObject([{ args: '{"a":"[TOOL_CALLS]"}' }]);
  });
});
