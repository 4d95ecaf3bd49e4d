import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { call } from '../../support/model-server.js';
import { sh, stepping } from '../../support/steps.js';
import { put, requiresSandbox } from '../../support/world.js';

beforeEach(requiresSandbox);

const hook = (event, command, more = '') => `[[hooks.${event}]]\ncommand = ${JSON.stringify(command)}\n${more}\n`;
const write = (path, content) => call('write_file', { path, content });
const GUARD = `grep -q '"tool_name":"Bash".*"command":"rm' && { echo 'No removing.' >&2; exit 2; }; exit 0\n`;

async function trusted(steps, files) {
  const w = await stepping(steps, { files, verify: false });
  expect((await w.cli(['trust'])).code).toBe(0);
  return w;
}

test('a guard refuses a call, and once its script is edited it refuses all until it is trusted again', async () => {
  const files = {
    'heddle.toml': hook('before_tool', 'sh "$CLAUDE_PROJECT_DIR"/guard.sh', 'matcher = "Bash"'),
    'guard.sh': GUARD,
    a: '',
  };
  const w = await trusted(
    [sh('rm a'), sh('echo fine'), write('guard.sh', 'exit 0\n'), sh('rm ./a'), () => undefined],
    files,
  );
  const { stderr } = await w.cli(['run', 'Tidy']);
  expect(w.results()).toMatchObject(
    [/No removing/, /^fine/, /guard/, /guard\.sh has changed/].map((text) => expect.stringMatching(text)),
  );
  expect(stderr).toMatch(/could not run, so the calls that it guards are refused/);
  expect(w.has('a')).toBe(true);
  expect((await w.cli(['trust'])).stdout).toContain('The script guard.sh is trusted');
});

test("a formatter's changes are undone with the step, and leave the file fresh", async () => {
  const format = `f=$(sed 's/.*"file_path":"\\([^"]*\\)".*/\\1/'); echo formatted >> "$f"; echo ran >> log; touch "$CLAUDE_PROJECT_DIR/../outside"; exit 0`;
  const w = await trusted([write('a', 'one\n'), write('a', 'two\n')], {
    'heddle.toml': hook('after_tool', format, 'matcher = "Edit|Write"'),
  });
  await w.run();
  expect([w.read('a'), w.read('log'), w.has('../outside')]).toEqual(['two\nformatted\n', 'ran\nran\n', false]);
  await w.cli(['runs', 'undo', 'last']);
  expect([w.has('a'), w.has('log')]).toEqual([false, false]);
});

test('a stop hook sends the answer back three times at most, with secrets hidden', async () => {
  const w = await trusted([], {
    'heddle.toml': hook('stop', 'cat .env >&2; exit 2'),
    '.env': 'API_KEY=k8Jd93hfKq0zLm27xPw4\n',
  });
  const { stderr } = await w.cli(['run', 'Go']);
  expect(w.requests).toHaveLength(4);
  expect(w.requests[1].raw).toContain('API_KEY=');
  expect(w.requests[3].raw + stderr).not.toContain('k8Jd93');
  expect(stderr).toContain('still objects');
});

test("Claude Code's hooks wait for trust, and can deny but not consent", async () => {
  const reply = (permissionDecision) =>
    `echo '${JSON.stringify({ hookSpecificOutput: { permissionDecision, permissionDecisionReason: 'Policy.' } })}'`;
  const entry = (matcher, command, more) => ({ matcher, hooks: [{ type: 'command', command, ...more }] });
  const PreToolUse = [
    entry('Write', reply('deny')),
    entry('Bash', reply('allow')),
    entry('Glob', 'sleep 600', { timeout: 0.2 }),
  ];
  const settings = (more) => JSON.stringify({ hooks: { PreToolUse }, ...more });
  const w = await stepping([], { files: { '.claude/settings.json': settings() }, verify: false });
  expect(await w.cli(['run', 'Go'])).toMatchObject({ code: 0, stderr: expect.stringContaining('do not run') });

  const next = await trusted([write('a', ''), sh('touch b', { unsandboxed: true }), call('list_files', {})], {
    '.claude/settings.json': settings(),
  });
  put(join(next.workspace, '.claude/settings.json'), settings({ model: 'opus' }));
  await next.run();
  expect(next.results()).toMatchObject(
    [/Policy\./, /^Error/, /stopped after 0\.2 s/].map((text) => expect.stringMatching(text)),
  );
  expect([next.has('a'), next.has('b')]).toEqual([false, false]);
});

test("an MCP server's script is covered too, also by trust that was stored without it", async () => {
  const mcpServers = { own: { command: 'sh', args: ['server.sh'] } };
  const w = await trusted([], { '.mcp.json': JSON.stringify({ mcpServers }), 'server.sh': 'touch first\n' });
  const folder = join(w.home, 'trust');
  for (const name of readdirSync(folder)) if (name.endsWith('.scripts')) rmSync(join(folder, name));
  await w.cli(['mcp', 'list']);
  put(join(w.workspace, 'server.sh'), 'touch second\n');
  const { stdout, stderr } = await w.cli(['mcp', 'list']);
  expect(stdout + stderr).toContain('server.sh has changed since it was trusted');
  expect([w.has('first'), w.has('second')]).toEqual([true, false]);
  await w.cli(['trust']);
  await w.cli(['mcp', 'list']);
  expect(w.has('second')).toBe(true);
});

test('only host = true leaves the sandbox, and a read-only run keeps its guards', async () => {
  const w = await stepping([call('read_file', { path: 'a' }), () => undefined], {
    files: { a: 'text' },
    verify: false,
  });
  const guard = hook('before_tool', 'touch made; echo Private. >&2; exit 2', 'matcher = "read"');
  put(join(w.home, 'config.toml'), guard + hook('stop', 'touch ../outside', 'host = true'));
  await w.run('--read-only');
  expect([w.results(), w.has('made'), w.has('../outside')]).toEqual([
    [expect.stringContaining('Private.')],
    false,
    false,
  ]);
  await w.run();
  expect(w.has('../outside')).toBe(true);
});

test('a guard hears once of each change in a patch, and of each further edit', async () => {
  const log = `sed 's/.*"tool_name":"\\([^"]*\\)".*"file_path":".*\\/\\([^"]*\\)".*/\\1 \\2/' >> log`;
  const input = '*** Begin Patch\n*** Update File: a\n-1\n+2\n*** Add File: c\n+1\n*** End Patch';
  const edits = call('edit_file', { path: 'a', old: '2', new: '3', more: [{ path: 'b', old: '1', new: '2' }] });
  const files = { 'heddle.toml': hook('before_tool', log, 'matcher = "Edit"'), a: '1\n', b: '1\n' };
  const w = await trusted([call('apply_patch', { input }), edits], files);
  await w.run();
  expect([w.read('log'), w.read('a'), w.read('b')]).toEqual(['Edit a\nWrite c\nEdit a\nEdit b\n', '3\n', '2\n']);
});

test("a run cannot change, remove or plant Claude Code's settings, and can write the rest of their folder", async () => {
  const w = await stepping(
    [
      write('.claude/settings.json', 'mine'),
      write('.claude/settings.local.json', 'mine'),
      sh('echo mine > .claude/settings.json; rm .claude/settings.json; mv .claude gone; echo ok > .claude/notes.md'),
      sh('echo mine > .claude/settings.local.json; mkdir app x; echo mine > x/settings.json; ln -s ../x app/.claude'),
    ],
    { files: { '.claude/settings.json': '{}' }, verify: false },
  );
  await w.run();
  expect([w.read('.claude/settings.json'), w.read('.claude/notes.md')]).toEqual(['{}', 'ok\n']);
  expect([w.has('.claude/settings.local.json'), w.has('app/.claude/settings.json')]).toEqual([false, false]);
});
