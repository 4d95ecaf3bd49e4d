import { chmodSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { definePack, provide, Veto } from 'heddle/pack';
import { describe, expect, test } from 'vitest';
import { call } from '../../support/model-server.js';
import { githubToken, MARKER } from '../../support/secrets.js';
import { stepping } from '../../support/steps.js';
import { put, world } from '../../support/world.js';

const patchOf = (...lines) => ['*** Begin Patch', ...lines, '*** End Patch'].join('\n');
const patch = (...lines) => call('apply_patch', { input: patchOf(...lines) });

async function ran(steps, files, ...flags) {
  const w = await stepping(steps, { files, verify: false });
  const { result } = await w.run(...flags);
  expect(result.stop).toBe('answered');
  return { ...w, result, shown: w.requests.at(-1).numberedResults };
}

describe('edit_file', () => {
  test('reads are numbered, a pasted number does no harm, and an edit shows its lines with secrets hidden', async () => {
    const token = githubToken('edit');
    const w = await ran(
      [
        call('read_file', { path: 'a', offset: 4 }),
        call('edit_file', { path: 'a', old: '4\td\n5\te', new: '4\tD\nE' }),
      ],
      { a: `a\nb\n${token}\nd\ne\n` },
    );
    expect(w.shown).toEqual([
      '4\td\n5\te\n[Lines 4-5 of 5.]',
      `Edited a (1 replacement).\n2\tb\n3\t${MARKER}\n4\tD\n5\tE`,
    ]);
    expect(w.read('a')).toBe(`a\nb\n${token}\nD\nE\n`);
  });

  test('several edits are made in order, or none is', async () => {
    const edits = (old) =>
      call('edit_file', {
        path: 'a',
        old: 'x',
        new: 'y',
        more: [
          { old: 'y', new: 'z' },
          { path: 'b', old, new: '2' },
        ],
      });
    const w = await ran([edits('absent'), edits('1')], { a: 'x\r\n', b: '1\n' });
    expect(w.shown[0]).toMatch(/Edit 3 of 3 failed, so no file was changed\. "old" does not occur in b/);
    expect([w.read('a'), w.read('b'), w.result.files]).toEqual(['z\r\n', '2\n', ['a', 'b']]);
  });
});

describe('apply_patch', () => {
  const TWINS = 'class A:\n  def f():\n    x\nclass B:\n  def f():\n    x\n';
  test.each([
    ['anchors', TWINS, ['@@ class B:', '@@ def f():', '-    x', '+    y'], TWINS.replace(/x\n$/, 'y\n')],
    ['the end of the file', 'x\nx\n', ['@@', '-x', '+y', '*** End of File'], 'x\ny\n'],
    ['a mark and mixed line ends', '\uFEFFa\r\nb\nc\r\n', [' a', ' b', '-c', '+d', '+e'], '\uFEFFa\r\nb\nd\r\ne\r\n'],
    ['no last line end', 'a', ['@@', ' a', '+b'], 'a\nb'],
    ['an empty file', '', ['@@', '+a'], 'a\n'],
    ['a bare blank line', 'a\n\nb\n', ['@@', ' a', '', '-b', ''], 'a\n\n'],
    ['other indentation', '\tif\n\t\ta\n', ['   if', '-    a', '+    b'], '\tif\n\t\tb\n'],
    ['hunks out of order', 'a\nb\nc\n', ['@@', '-c', '+C', '@@', '-a', '+A', '+A'], 'A\nA\nb\nC\n'],
  ])('an update with %s', async (_, before, hunks, after) => {
    const w = await world({ files: { f: before } });
    const outcome = await (await w.open()).invoke('apply_patch', { input: patchOf('*** Update File: f', ...hunks) });
    expect([outcome.reason, w.read('f')]).toEqual([undefined, after]);
  });

  test('it adds, moves and deletes, keeps secrets and modes, and undo takes it all back', async () => {
    const env = `KEY=${githubToken('patch')}\n`;
    const w = await ran(
      [
        (w) => chmodSync(join(w.workspace, 'old.sh'), 0o755),
        patch(
          ...['*** Add File: d/new', '+hello', '*** Delete File: gone'],
          ...['*** Update File: old.sh', '*** Move to: new.sh', '-a', '+b'],
          ...['*** Update File: .env', `-KEY=${MARKER}`, `+TOKEN=${MARKER}`],
        ),
      ],
      { gone: 'x\n', 'old.sh': 'a\n', '.env': env },
    );
    expect(w.shown[0]).toBe(
      `Added d/new.\nDeleted gone.\nMoved old.sh to new.sh.\n1\tb\nUpdated .env.\n1\tTOKEN=${MARKER}`,
    );
    expect([w.read('d/new'), w.has('gone'), w.has('old.sh'), w.read('.env')]).toEqual([
      'hello\n',
      false,
      false,
      env.replace('KEY', 'TOKEN'),
    ]);
    expect(statSync(join(w.workspace, 'new.sh')).mode & 0o777).toBe(0o755);
    await w.cli(['runs', 'undo', 'last']);
    expect([w.has('d/new'), w.has('new.sh'), w.read('gone'), w.read('old.sh')]).toEqual([false, false, 'x\n', 'a\n']);
  });

  test('a part that cannot be made leaves every file as it was', async () => {
    const failing = (...lines) => patch('*** Update File: a', '-x', '+y', ...lines);
    const w = await ran(
      [
        call('read_file', { path: 'b' }),
        (w) => {
          put(join(w.workspace, 'b'), 'changed\n');
          symlinkSync('b', join(w.workspace, 'link'));
        },
        failing('*** Update File: b', '-absent'),
        failing('*** Delete File: b'),
        failing('*** Delete File: link'),
        failing('*** Add File: heddle.toml', '+x'),
        failing('*** Add File: b/c', '+x'),
        failing('stray'),
      ],
      { a: 'x\n', b: 'b\n' },
    );
    const causes = [
      'Hunk 1 of 1 in b',
      'changed since you read it',
      'symbolic link',
      'read-only',
      'b/c',
      'line 5 of the patch',
    ];
    expect(w.shown.slice(1)).toEqual(causes.map((cause) => expect.stringContaining(cause)));
    expect([w.read('a'), w.read('b')]).toEqual(['x\n', 'changed\n']);
  });

  test("a veto that reads edit_file's path holds for a further edit and for a patch", async () => {
    const veto = ({ command, input }) =>
      command === 'edit_file' && input.path === 'lock' ? 'it is generated' : undefined;
    const more = [{ path: 'lock', old: 'x', new: 'y' }];
    const w = await stepping(
      [call('edit_file', { path: 'a', old: 'x', new: 'y', more }), patch('*** Update File: lock', '-x', '+y')],
      { files: { a: 'x\n', lock: 'x\n' } },
    );
    await (
      await w.open({ packs: [definePack({ name: 'acme', provides: [provide(Veto, () => veto, { name: 'lock' })] })] })
    ).run('go');
    expect(w.results()).toEqual([
      expect.stringContaining('it is generated'),
      expect.stringContaining('it is generated'),
    ]);
    expect([w.read('a'), w.read('lock')]).toEqual(['x\n', 'x\n']);
  });

  test('it takes the place of edit_file for a model that was trained on it, or by a setting', async () => {
    const w = await world();
    const offered = async (model) => {
      await w.run('--model', w.env.HEDDLE_MODEL.replace('scripted', model));
      return w.requests.at(-1).raw.match(/(?<="name":")(edit_file|apply_patch)/g);
    };
    expect([await offered('gpt-4o'), await offered('gpt-5.2-codex')]).toEqual([['edit_file'], ['apply_patch']]);
    put(join(w.home, 'config.toml'), '[edits]\ntool = "edit_file"\n');
    expect(await offered('gpt-5')).toEqual(['edit_file']);
  });
});

describe("other agents' words", () => {
  test('are taken for the tools that they mean', async () => {
    const w = await ran(
      [
        call('Write', { file_path: 'd/a.py', content: 'a\nb\nb\n(c\n' }),
        call('Edit', { file_path: 'd/a.py', old_string: 'b', new_string: 'x', replace_all: true }),
        call('edit', {
          path: 'd/a.py',
          edits: [
            { oldText: 'a', newText: 'A' },
            { oldText: 'c', newText: 'c)' },
          ],
        }),
        call('shell', { command: ['bash', '-lc', `apply_patch <<'EOF'\n${patchOf('*** Add File: b', '+x')}\nEOF\n`] }),
        call('exec_command', { cmd: 'ls', workdir: 'd', yield_time_ms: 100 }),
        call('Bash', { command: 'cat b', description: 'Show b', timeout: 120_000 }),
        call('Glob', { pattern: '**/*.py' }),
        call('Grep', { pattern: 'X', '-i': true, '-C': 1, '-n': true, type: 'py', output_mode: 'content' }),
        call('grep', { pattern: 'x', path: ['b', 'd'], output_mode: 'count' }),
      ],
      {},
    );
    expect(w.shown.slice(4)).toEqual([
      'a.py',
      'x',
      'd/a.py',
      'd/a.py-1- A\nd/a.py:2: x\nd/a.py:3: x\n4- (c)',
      'b: 1\nd/a.py: 2',
    ]);
  });

  test('set the task list, delegate and fetch', async () => {
    const w = await world({
      script: [
        call('TodoWrite', { todos: [{ content: 'Look', status: 'in_progress', activeForm: 'Looking' }] }),
        call('update_plan', { explanation: 'Seen', plan: [{ step: 'Look', status: 'completed' }] }),
        call('Task', { description: 'Greet', prompt: 'Say hello', subagent_type: 'general-purpose' }),
        'Hello.',
        call('WebFetch', { url: 'ftp://page.invalid', prompt: 'What is it?' }),
        'Done.',
      ],
    });
    await w.cli(['run', 'Go', '--no-verify']);
    const set = 'The list is set.';
    expect(w.requests.at(-1).numberedResults).toEqual([
      set,
      set,
      'Hello.',
      expect.stringMatching(/^(?!.*(no tool|prompt)).*http/s),
    ]);
  });

  test('are gated as those tools', async () => {
    const w = await ran([call('Write', { file_path: 'a', content: 'x' })], {}, '--read-only');
    expect([w.shown[0], w.has('a')]).toEqual([expect.stringContaining('"write_file" was refused'), false]);
  });
});
