import { appendFileSync, chmodSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { syntaxErrorsIn } from '../../../src/features/code/syntax/errors.ts';
import { LANGUAGES } from '../../../src/features/code/syntax/languages.ts';
import { call } from '../../support/model-server.js';
import { put, world } from '../../support/world.js';

async function editor() {
  const w = await world();
  const heddle = await w.open();
  const edit = async (content, old, fresh, all) => {
    put(join(w.workspace, 'f'), content);
    const outcome = await heddle.invoke('edit_file', { path: 'f', old, new: fresh, all });
    return { ...outcome, ...outcome.value, text: w.read('f') };
  };
  return { ...w, edit };
}

describe('matching', () => {
  const [TRAILING, INDENT] = ['trailing space', 'indentation'];
  test.each([
    ['an exact match wins over loose ones', 'a \nb\na\nb\n', 'a\nb', 'c', 'a \nb\nc\n', undefined],
    ['trailing space in the file', 'x a \t\r\nb  \r\n', 'a\nb', 'c\nd', 'x c\r\nd  \r\n', TRAILING],
    ['trailing space in the old text', 'ab\na\n', 'a  ', 'c', 'ab\nc\n', TRAILING],
    ['trailing space wins over indentation', 'a \nb\n a\n b\n', 'a\nb', 'c', 'c\n a\n b\n', TRAILING],
    ["the next line's indentation", 'a \n  b\n', 'a\n  ', 'c\n  ', 'c\n  b\n', TRAILING],
    [
      'a block too far out',
      '    if a:\n        b\n',
      'if a:\n    b',
      'if a:\n    if c:\n        b\n\nd',
      '    if a:\n        if c:\n            b\n\n    d\n',
      INDENT,
    ],
    ['a block too far in', '  a\n  b\n', '      a\n      b', '      a\n    c', '  a\nc\n', INDENT],
    [
      'spaces for tabs',
      '\ta {\n\t\tb\n',
      '  a {\n    b',
      '  a {\n    c {\n      b',
      '\ta {\n\t\tc {\n\t\t\tb\n',
      INDENT,
    ],
    ['spaces for tabs, from one line', 'f\n\ta\n', '  a', '  if\n    a', 'f\n\tif\n\t\ta\n', INDENT],
    ['tabs for spaces', 'f\n  a\n', '\ta', '\tif\n\t\ta', 'f\n  if\n    a\n', INDENT],
    ['two spaces for four', 'f\n    a\n', 'f\n  a', 'f\n  if\n    a', 'f\n    if\n        a\n', INDENT],
    [
      'a start in mid-line',
      '  x = f(\n    a,\n  )\n',
      'f(\n  a,\n)',
      'g(\n  a,\n  b,\n)',
      '  x = g(\n    a,\n    b,\n  )\n',
      INDENT,
    ],
    [
      'lines that do not change keep their depth',
      'a\n  b\n    c\nd\n',
      'a\nb\nc\nd',
      'a\nB\nc\nd',
      'a\n  B\n    c\nd\n',
      INDENT,
    ],
  ])('%s', async (_, before, old, fresh, text, ignored) => {
    const result = await (await editor()).edit(before, old, fresh);
    expect([result.text, result.ignored]).toEqual([text, ignored]);
  });

  test('a loose match must be unique, or each is indented for its own place', async () => {
    const { edit } = await editor();
    const text = '  a\n  b\n\ta\n\tb\n';
    const reason = expect.stringContaining('2 times in f, ignoring indentation (lines 1, 3)');
    expect(await edit(text, 'a\nb', 'c\nd')).toMatchObject({ code: 'ambiguous', reason, text });
    expect(await edit(text, 'a\nb', 'c\nd', true)).toMatchObject({ replacements: 2, text: '  c\n  d\n\tc\n\td\n' });
  });

  test('space that is ignored never matches inside a word, or on its own', async () => {
    const { edit } = await editor();
    for (const old of ['ab ', '  bc', ' \n', '\t']) expect((await edit('abc\n', old, 'x')).code).toBe('no_match');
  });

  test('the result names the looser tier, and the mode stays', async () => {
    const w = await world({ files: { f: '\ta\n' } });
    chmodSync(join(w.workspace, 'f'), 0o751);
    const { stdout } = await w.cli(['call', 'edit_file', 'f', '--old', '  a', '--new', '  b']);
    expect(stdout).toContain('matched only when ignoring indentation');
    expect([w.read('f'), statSync(join(w.workspace, 'f')).mode & 0o777]).toEqual(['\tb\n', 0o751]);
  });

  test('a miss shows the nearest lines, and of a long passage the part that differs', async () => {
    const { edit } = await editor();
    const filler = 'const total = 0;\r\n'.repeat(50);
    const { reason } = await edit(
      `${filler}function café(a) {\r\n  return a + 1;\r\n}\r\n${filler}`,
      'function café(b) {\n  return b + 1;',
      '',
    );
    expect(reason).toContain('\n51: function café(a) {\n52:   return a + 1;\n53: }');
    const long = Array.from({ length: 100 }, (_, i) => `step number ${i};`).join('\n');
    expect((await edit(long, long.replace('r 70', 'r seventy'), '')).reason).toContain('\n71: step number 70;');
    expect((await edit(long, 'zzzz', '')).reason).toContain('Nothing in it is close');
  });

  test('big and repetitive input is answered, where a search of every pair of places would never end', async () => {
    const { edit } = await editor();
    const half = 'a'.repeat(100_000);
    const lines = ' a\n'.repeat(30_000);
    expect((await edit('a'.repeat(2e6), `${half}b${half}`, '')).code).toBe('no_match');
    expect((await edit('a'.repeat(2e6), half, '')).code).toBe('ambiguous');
    expect((await edit(`${' '.repeat(2e6)}x`, `${' '.repeat(1e5)}y`, '')).code).toBe('no_match');
    expect((await edit('a\n'.repeat(5e5), `${lines}b\n${lines}`, '')).code).toBe('no_match');
    expect((await edit('a\n'.repeat(5e4), `${' '.repeat(1e5)}a`, 'b', true)).replacements).toBe(5e4);
    expect((await edit('a'.repeat(1e5), 'a', half, true)).code).toBe('too_large');
  });

  test('at each tier, an edit changes no byte outside its match', async () => {
    const { edit, read } = await editor();
    const noise = fc.string({ unit: fc.constantFrom(...'\n\r \ta\x80\xa9\xc3\xe9'), maxLength: 20 });
    const tiers = fc.constantFrom(
      ['ONE\nTWO', 'one\ntwo', undefined],
      ['ONE \t\nTWO', 'one\ntwo', TRAILING],
      ['\tONE \n\tTWO', '\tone\n\ttwo', INDENT],
    );
    const encodings = fc.constantFrom(
      (text) => Buffer.from(text, 'latin1'),
      (text) => Buffer.from(`\uFEFF${text}`),
      (text) => Buffer.from(`\uFEFF${text}`, 'utf16le'),
      (text) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16(),
    );
    const ends = fc.constantFrom('\n', '\r\n', '\r');
    const property = fc.asyncProperty(
      noise,
      noise,
      tiers,
      encodings,
      ends,
      async (before, after, tier, encode, end) => {
        const file = (middle) => encode(`${before}\n${middle.replace('\n', end)}${after}`);
        expect((await edit(file(tier[0]), 'ONE\nTWO', 'one\ntwo')).ignored).toBe(tier[2]);
        expect(read('f', null)).toEqual(file(tier[1]));
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 150 });
  });
});

describe('overwriting', () => {
  const read = call('read_file', { path: 'f' });
  const write = (content, path = 'f') => call('write_file', { path, content });
  const edit = call('edit_file', { path: 'f', old: 'a', new: 'A' });
  const meddle = (path) => appendFileSync(path, '+');
  const together = (...replies) => ({ calls: replies.flatMap(({ calls }) => calls) });

  test.each([
    ['a changed file is refused', [read, meddle, write('x', './f')], 'a+'],
    ['a change that keeps the size is noticed', [read, (path) => put(path, 'b'), write('x')], 'b'],
    ['reading again allows it', [read, meddle, write('x'), read, write('y')], 'y'],
    ['reading again in the same reply does not', [read, meddle, together(read, write('x'))], 'a+'],
    ['nor does a read that fails', [read, meddle, call('read_file', { path: 'f', offset: 9 }), write('x')], 'a+'],
    ["an edit does not hide another's change", [read, meddle, edit, write('x')], 'A+'],
    ["the run's own changes never stand in its way", [read, together(edit, write('x')), write('y')], 'y'],
    ["a change after the run's own write is noticed", [write('x'), meddle, write('y')], 'x+'],
    ['a file that was never read may be overwritten', [meddle, write('x')], 'x'],
    ['a file that has gone may be made again', [read, (path) => rmSync(path), write('x')], 'x'],
  ])('%s', async (_, steps, content) => {
    const left = [...steps];
    const script = () => {
      if (typeof left[0] === 'function') left.shift()(join(w.workspace, 'f'));
      return left.shift() ?? 'done';
    };
    const w = await world({ files: { f: 'a' }, script });
    await (await w.open()).run('go');
    expect(w.read('f')).toBe(content);
  });

  test('a change made while the run was paused is noticed, and the remedy is given', async () => {
    const w = await world({
      files: { f: 'a' },
      script: [read, call('ask_user', { question: 'Go?' }), write('x'), 'done'],
    });
    await w.run();
    meddle(join(w.workspace, 'f'));
    await w.resume('--answer', 'yes');
    expect(w.requests.at(-1).results.at(-1)).toMatch(/f has changed since you read it.*Read it again/);
    expect(w.read('f')).toBe('a+');
  });
});

describe('syntax errors', () => {
  test.each([
    ['a new one is reported', 'ok;\n', 'ok;\nf(1;\n', [2]],
    ['an old one that moved is not', 'f(1;\r\n', 'ok;\nf(1;\nok;\n', undefined],
    ['nor is an old one on a line that changed', 'f(1;\n', 'f(2;\n', undefined],
    ['a new one is told from an old one like it', 'ok;\nf(1;\n', 'f(1;\nok;\nf(1;\n', [1]],
    ['one that takes the place of another is reported', 'f(1;\nok;\nok;\n', 'ok;\nok;\nf(2;\n', [3]],
  ])('%s', async (_, before, content, lines) => {
    const w = await world({ files: { 'f.ts': before } });
    const { value } = await (await w.open()).invoke('write_file', { path: 'f.ts', content });
    expect(value.syntaxErrors?.map(({ line }) => line)).toEqual(lines);
  });

  test('the model is told by both tools, and the change is made', async () => {
    const script = [
      call('edit_file', { path: 'f.ts', old: 'b', new: 'f(1;' }),
      call('write_file', { path: 'g.ts', content: 'f(1;' }),
      'done',
    ];
    const w = await world({ files: { 'f.ts': 'a;\nb' }, script });
    await (await w.open()).run('go');
    expect(w.requests[2].results.join()).toMatch(
      /1 new syntax error.*\nline 2: missing "\)".*\n.*\nline 1: missing "\)"/,
    );
    expect([w.read('f.ts'), w.read('g.ts')]).toEqual(['a;\nf(1;', 'f(1;']);
  });

  test('the built-in checker reports a new error in real code, and not an old one', async () => {
    const w = await world({ files: { 'a.ts': 'const a = 1;\nconst b = 2;\n' } });
    const edit = async (old, fresh) =>
      (await w.cli(['call', 'edit_file', 'a.ts', '--old', old, '--new', fresh])).stdout;
    expect(await edit('2', '(2')).toMatch(/1 new syntax error.*\nline 2: /);
    expect(await edit('1;', '1;\nconst c = 3;')).toBe('Edited a.ts (1 replacement).\n');
  });

  test('a checker that throws does not fail the change', async () => {
    const broken = {
      name: 'Broken',
      grammar: 'missing',
      extensions: ['.broken'],
      identifiers: [],
      query: '',
      gaps: [],
    };
    LANGUAGES.push(broken);
    onTestFinished(() => void LANGUAGES.pop());
    await expect(syntaxErrorsIn(broken, 'b')).rejects.toThrow('tree-sitter-missing');
    const w = await world({ files: { 'f.broken': 'a' } });
    const heddle = await w.open();
    expect((await heddle.invoke('edit_file', { path: 'f.broken', old: 'a', new: 'b' })).kind).toBe('produced');
    expect(w.read('f.broken')).toBe('b');
  });
});
