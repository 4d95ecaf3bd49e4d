import { execFileSync } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import {
  chmodSync,
  existsSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  truncateSync,
} from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { call } from '../../support/model-server.js';
import { put, world } from '../../support/world.js';

async function tools(files, options) {
  const w = await world({ files });
  const heddle = await w.open(options?.(w));
  const use = async (name, input) => {
    const outcome = await heddle.invoke(name, input);
    return outcome.kind === 'produced' ? outcome.value : outcome;
  };
  return { ...w, use, at: (path) => join(w.workspace, path) };
}

const bytes = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const MARK = [0xef, 0xbb, 0xbf];
const utf16 = (text) => Buffer.from(`\uFEFF${text}`, 'utf16le');

describe('read_file', () => {
  test.each([
    ['UTF-8', 'café €\nb\n'],
    ['CRLF', 'café €\r\nb\r\n'],
    ['CR', 'café €\rb\r'],
    ['a byte-order mark', bytes(MARK, 'café €\nb')],
    ['UTF-16 LE', utf16('café €\r\nb\r\n')],
    ['UTF-16 BE', utf16('café €\nb\n').swap16()],
    ['Windows-1252', bytes('caf', [0xe9, 0x20, 0x80], '\nb\n'), 'windows-1252'],
  ])('gives the same text for a file saved with %s', async (_, content, encoding = undefined) => {
    const { use } = await tools({ a: content });
    expect(await use('read_file', { path: 'a', encoding })).toMatchObject({ text: 'café €\nb', totalLines: 2 });
  });

  test('pages through a long file without losing a line', async () => {
    const lines = Array.from({ length: 9000 }, (_, i) => `line number ${i}`);
    const w = await tools({ long: lines.join('\n') });
    const pages = [];
    for (let offset = 1; offset <= lines.length; offset = pages.at(-1).lastLine + 1)
      pages.push(await w.use('read_file', { path: 'long', offset }));
    expect(Math.max(...pages.map(({ text }) => text.length))).toBeLessThan(30_000);
    expect(pages.map(({ text }) => text).join('\n')).toBe(lines.join('\n'));
    const { stdout } = await w.cli(['call', 'read_file', 'long', '--offset', '2', '--limit', '1']);
    expect(stdout).toBe('line number 1\n[Lines 2-2 of 9000. Continue with offset 3.]\n');
  });

  test('says what is wrong with a file that it cannot show', async () => {
    const { use, at } = await tools({ 'src/notes.txt': 'a', 'pic.bin': bytes([0x89, 0, 1]), huge: '', empty: '' });
    truncateSync(at('huge'), 3e9);
    execFileSync('mkfifo', [at('pipe')]);
    const reason = async (path, more) => (await use('read_file', { path, ...more })).reason;
    expect(await reason('src/Note.txt')).toBe('src/Note.txt does not exist. Did you mean src/notes.txt?');
    expect(await reason('src/notes.txt/x')).toContain('does not exist');
    expect(await reason('pic.bin')).toContain('is a binary file (3 bytes)');
    expect(await reason('huge')).toContain('is 3.0 GB, over the limit of 20 MB');
    expect(await reason('src')).toContain('is a folder');
    expect(await reason('pipe')).toContain('is a pipe');
    expect(await reason('empty')).toBe('empty is empty.');
    expect(await reason('src/notes.txt', { offset: 5 })).toContain('has 1 line, so offset 5 is past its end');
  });
});

describe('confinement', () => {
  test.each(['../outside/secret', 'link/secret', 'link/new/file', 'dangling', 'a/../../workspace-twin/x'])(
    '%s is refused by every tool',
    async (path) => {
      const { use, at, folder } = await tools({ 'a/b': '' });
      put(join(folder, 'outside/secret'), 'secret');
      symlinkSync('../outside', at('link'));
      symlinkSync('../outside/made', at('dangling'));
      const inputs = {
        read_file: {},
        write_file: { content: 'x' },
        edit_file: { old: 'secret', new: 'x' },
        list_files: {},
        grep: { pattern: 's' },
      };
      for (const [name, input] of Object.entries(inputs))
        expect(await use(name, { path, ...input })).toMatchObject({ code: 'outside_workspace' });
      expect(readdirSync(join(folder, 'outside'))).toEqual(['secret']);
      expect(await use('grep', { pattern: 'secret' })).toMatchObject({ kind: 'nothing' });
    },
  );

  test("git's folder and heddle.toml are read-only, and Heddle's home is hidden", async () => {
    const { use } = await tools({ '.git/config': 'x', 'state/config.toml': 'private', a: 'a' }, (w) => ({
      home: join(w.workspace, 'state'),
    }));
    for (const path of [
      '.git/hooks/pre-commit',
      '.GIT/config',
      'heddle.toml',
      'sub/heddle.toml',
      'state/config.toml',
    ]) {
      expect(await use('write_file', { path, content: 'x' })).toMatchObject({ code: 'protected_path' });
    }
    expect(await use('read_file', { path: 'state/config.toml' })).toMatchObject({ code: 'protected_path' });
    expect(await use('grep', { pattern: 'private' })).toMatchObject({ kind: 'nothing' });
    expect((await use('list_files', {})).files).toEqual(['a']);
  });

  test("a link to nowhere, a folder's name and the target of a linked heddle.toml are not written", async () => {
    const { use, at } = await tools({ 'real.toml': '' });
    symlinkSync('missing/../loop', at('loop'));
    symlinkSync('real.toml', at('heddle.toml'));
    const reason = async (path) => (await use('write_file', { path, content: 'x' })).reason;
    expect(await reason('loop')).toContain('in a circle');
    expect(await reason('new/')).toContain('names a folder');
    expect(await reason('real.toml')).toContain('heddle.toml is read-only');
  });

  test('--add-dir opens one more folder', async () => {
    const w = await world({ script: [call('read_file', { path: '../extra/a' }), 'done'] });
    put(join(w.folder, 'extra/a'), 'found');
    await w.run('--add-dir', '../extra');
    expect(w.requests[1].results).toEqual(['found']);
  });

  test('the workspace is the enclosing git root', async () => {
    const w = await world({ files: { '.git/HEAD': '', 'top.txt': 'top', 'deep/er/x': '' } });
    expect((await w.cli(['call', 'read_file', 'top.txt'], { cwd: join(w.workspace, 'deep/er') })).stdout).toBe('top\n');
  });

  test('the home folder is read-only unless it is named, and its credentials stay hidden', async () => {
    const w = await world();
    put(join(w.user, '.ssh/id'), 'key');
    const inHome = (...args) => w.cli(args, { cwd: w.user });
    expect((await inHome('run', 'go')).stderr).toContain('this run is read-only');
    expect(w.requests[0].tools).not.toContain('write_file');
    expect((await inHome('call', 'write_file', 'a', '--content', 'x')).code).toBe(1);
    expect(existsSync(join(w.user, 'a'))).toBe(false);
    expect((await inHome('call', 'write_file', 'a', '--content', 'x', '--workspace', '.')).code).toBe(0);
    expect((await inHome('call', 'read_file', '~/.ssh/id')).stderr).toContain('is private');
  });
});

describe('write_file and edit_file', () => {
  test('a write replaces the file in one step, through a link, and keeps its mode', async () => {
    const { use, at, read, workspace } = await tools({ 'run.sh': 'old' });
    chmodSync(at('run.sh'), 0o751);
    symlinkSync('run.sh', at('alias'));
    const reader = openSync(at('run.sh'));
    await use('write_file', { path: 'alias', content: 'new' });
    expect([readFileSync(reader, 'utf8'), read('run.sh')]).toEqual(['old', 'new']);
    expect([statSync(at('run.sh')).mode & 0o777, lstatSync(at('alias')).isSymbolicLink()]).toEqual([0o751, true]);
    expect(readdirSync(workspace).sort()).toEqual(['alias', 'run.sh']);
  });

  test('a write makes folders, and names a file that is in the way', async () => {
    const { use, read } = await tools({ file: '' });
    expect(await use('write_file', { path: 'a/b/c', content: 'x' })).toEqual({
      path: 'a/b/c',
      bytes: 1,
      created: true,
    });
    expect(read('a/b/c')).toBe('x');
    expect((await use('write_file', { path: 'file/c', content: 'x' })).reason).toContain(
      'a part of its path is a file',
    );
  });

  test.each(['a\nb\n', '\uFEFFa\nb\n'])('overwriting keeps the mark, once, and the line ends', async (content) => {
    const { use, read } = await tools({ f: bytes(MARK, 'x\r\n') });
    await use('write_file', { path: 'f', content });
    expect(read('f', null)).toEqual(bytes(MARK, 'a\r\nb\r\n'));
  });

  test.each([
    ['CRLF', 'a\r\nb\r\n', 'a\nb', 'a\nc', 'a\r\nc\r\n'],
    ['CRLF, when a line is added', 'a\r\nb\r\n', 'b', 'b\nc', 'a\r\nb\r\nc\r\n'],
    ['a Latin-1 byte', bytes([0xe9], ' far away x'), 'x', 'ü', bytes([0xe9], ' far away ', [0xfc]), 'latin1'],
    ['a stray byte in UTF-8', bytes([0xe9], ' naïve'), 'naïve', 'sûr', bytes([0xe9], ' sûr'), 'utf-8'],
    ['a byte-order mark', bytes(MARK, 'a'), 'a', 'b', bytes(MARK, 'b')],
    ['UTF-16', utf16('a\r\n😀').swap16(), 'a\n', 'é\n\n', utf16('é\r\n\r\n😀').swap16()],
    ['dollar signs', 'a x b', 'x', "$$ $& $'", "a $$ $& $' b"],
  ])('an edit is faithful to %s', async (_, before, old, replacement, after, encoding = undefined) => {
    const { use, read } = await tools({ f: before });
    expect(await use('edit_file', { path: 'f', old, new: replacement, encoding })).toEqual({
      path: 'f',
      replacements: 1,
    });
    expect(read('f', null)).toEqual(Buffer.from(after));
  });

  test('an edit that misses or is ambiguous changes nothing', async () => {
    const { use, read } = await tools({ f: 'aaa b b' });
    expect(await use('edit_file', { path: 'f', old: 'z', new: '' })).toMatchObject({ code: 'no_match' });
    expect((await use('edit_file', { path: 'f', old: 'aa', new: '' })).reason).toContain('occurs 2 times');
    expect(read('f')).toBe('aaa b b');
    expect(await use('edit_file', { path: 'f', old: 'b', new: 'c', all: true })).toMatchObject({ replacements: 2 });
    expect(read('f')).toBe('aaa c c');
  });

  test('two edits to one file in one reply both land', async () => {
    const calls = ['a', 'b'].map((old) => ({ name: 'edit_file', args: { path: 'f', old, new: old.toUpperCase() } }));
    const w = await world({ files: { f: 'a b' }, script: [{ calls }, 'done'] });
    await w.run();
    expect(w.read('f')).toBe('A B');
  });

  test('an edit changes no byte outside its match', async () => {
    const { use, at, read } = await tools({});
    const noise = fc.array(fc.constantFrom(0x0a, 0x0d, 0x20, 0x61, 0x80, 0xa9, 0xc3, 0xe9, 0xf0), { maxLength: 30 });
    const property = fc.asyncProperty(
      noise,
      noise,
      fc.constantFrom('utf-8', 'windows-1252'),
      async (before, after, encoding) => {
        put(at('f'), bytes(before, 'OLD', after));
        await use('edit_file', { path: 'f', old: 'OLD', new: 'newer', encoding });
        expect(read('f', null)).toEqual(bytes(before, 'newer', after));
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });
});

describe('list_files and grep', () => {
  const tree = {
    '.gitignore': 'build/\r\n*.log\r\n',
    '.env.example': 'Needle',
    'src/a.ts': 'x\r\nneedle(1)\r\n',
    'src/b.log': 'needle',
    'build/c.ts': 'needle',
    bin: bytes([0], 'needle'),
  };

  test.each([
    ['in a repository', { '.git/HEAD': 'needle' }],
    ['outside one', {}],
  ])('honour .gitignore %s, with a glob or a path too', async (_, extra) => {
    const { use } = await tools({ ...tree, ...extra });
    expect((await use('list_files', {})).files).toEqual(['.env.example', '.gitignore', 'bin', 'src/a.ts']);
    for (const input of [{ glob: '*.ts' }, { glob: 'src/**' }, { path: 'src' }])
      expect((await use('list_files', input)).files).toEqual(['src/a.ts']);
    expect(await use('list_files', { glob: '*.log' })).toMatchObject({ kind: 'nothing' });
    expect((await use('grep', { pattern: 'needle' })).matches).toEqual([
      { path: '.env.example', line: 1, text: 'Needle' },
      { path: 'src/a.ts', line: 2, text: 'needle(1)' },
    ]);
  });

  test('a pattern is never read as a flag, and a bad one is explained', async () => {
    const { use } = await tools({ a: 'use --files here\r\n' });
    expect((await use('grep', { pattern: '--files here$' })).total).toBe(1);
    expect((await use('grep', { pattern: 'needle(' })).reason).toMatch(/^Bad pattern: .*backslash/);
  });

  test('an ignore file above the workspace hides nothing', async () => {
    const { use, folder } = await tools({
      '.gitignore': '/sub/top.md',
      'sub/b.txt': '',
      'sub/top.md': '',
      '(app)/c.txt': '',
    });
    put(join(folder, '.gitignore'), '*.txt');
    expect((await use('list_files', { path: 'sub' })).files).toEqual(['sub/b.txt']);
    expect((await use('list_files', { glob: '(app)/*.{txt,md}' })).files).toEqual(['(app)/c.txt']);
    expect((await use('list_files', { glob: `${'*a'.repeat(12)}*b` })).reason).toContain('too complex');
  });

  test('a search that is killed fails, and does not pass for a whole one', async () => {
    const { use, at } = await tools({ 'a.txt': 'needle', 'deep/b.txt': 'needle' });
    // ripgrep waits to read this, so it cannot finish first.
    execFileSync('mkfifo', [at('deep/.ignore')]);
    const kill = ({ process: child }) =>
      child.once('spawn', () => child.spawnargs.includes('--no-messages') && child.kill('SIGKILL'));
    subscribe('child_process', kill);
    onTestFinished(() => unsubscribe('child_process', kill));
    expect(await use('grep', { pattern: 'needle' })).toMatchObject({ code: 'search_failed' });
    expect(await use('list_files', {})).toMatchObject({ code: 'search_failed' });
  });

  test('grep shows the part of a long line that matches, and names a binary file', async () => {
    const { use } = await tools({ long: `${'é'.repeat(50_000)}MID${'x'.repeat(50_000)}`, bin: 'needle\0' });
    expect((await use('grep', { pattern: 'MID' })).matches[0].text).toMatch(/^…é{100}MIDx{197}…$/);
    expect((await use('grep', { pattern: 'needle', path: 'bin' })).reason).toContain('is a binary file. It matches');
  });

  test('long results are cut, and say how much there is', async () => {
    const many = Object.fromEntries(Array.from({ length: 600 }, (_, i) => [`deep/f${i}`, `hit ${'x'.repeat(5000)}`]));
    const w = await tools({ ...many, top: '' });
    const listed = (await w.cli(['call', 'list_files'])).stdout;
    expect(listed).toContain('\ntop\n[The 500 least deep of 601 files.');
    const found = (await w.cli(['call', 'grep', 'hit'])).stdout;
    expect(found.length).toBeLessThan(30_000);
    expect(found).toMatch(/\[\d+ of 600 matches/);
  });
});

test('a glob with "**/" inside braces finds files at the top too', async () => {
  const w = await world({ files: { 'a.ts': '', 'src/deep/b.ts': '', 'c.md': '', 'd.txt': '' } });
  const { json } = await w.cli(['call', 'list_files', '--glob', '{**/*.ts,**/*.md}', '--json']);
  expect(json.files).toEqual(['a.ts', 'c.md', 'src/deep/b.ts']);
});
