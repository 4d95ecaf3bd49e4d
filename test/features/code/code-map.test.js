import { readdirSync, readFileSync, rmSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { syntaxErrorsIn } from '../../../src/features/code/syntax/errors.ts';
import { languageOf } from '../../../src/features/code/syntax/languages.ts';
import { call } from '../../support/model-server.js';
import { put, root, world } from '../../support/world.js';

async function mapped(files, options) {
  const w = await world({ files });
  const heddle = await w.open(options?.(w));
  const map = async (input) => {
    const outcome = await heddle.invoke('code_map', input);
    return outcome.kind === 'produced' ? outcome.value : outcome;
  };
  const places = async (find, name, path) => {
    const { entries = [], kind, reason } = await map({ find, name, path });
    if (kind === 'failed') throw new Error(reason);
    return entries.map((entry) => `${entry.path}:${entry.line}`);
  };
  return { ...w, map, places, at: (path) => join(w.workspace, path) };
}

const lines = (...texts) => texts.join('\n');

// Each defines `area` on line 3, names it in a comment and a string on line 5, and uses it on line 6.
const SAMPLES = {
  'a.ts': {
    source: lines(
      "import type { Unit } from './unit'; export * from 'all'; import old = require('old');",
      'export abstract class Shape {',
      '  abstract area(): Unit;',
      '}',
      "export const label = 'area'; // area",
      'const total = (shape: Shape) => { const local = shape.area(); return local; };',
      'interface Sized { size: number } type Id = string; enum Side { Left, Right = 2 }',
    ),
    imports: ['./unit', 'all', 'old'],
    outline:
      'class Shape, method Shape.area, variable label, function total, interface Sized, field Sized.size, type Id, ' +
      'enum Side, variant Side.Left, variant Side.Right',
  },
  'a.tsx': {
    source: lines(
      "import React from 'react';",
      'class Shape {',
      '  area = 1;',
      '}',
      'const Label = () => <b title="area">area</b>; // area',
      'export default function View() { return <i>{new Shape().area}</i>; }',
    ),
    imports: ['react'],
    outline: 'class Shape, field Shape.area, function Label, function View',
  },
  'a.js': {
    source: lines(
      "const { join } = require('path'); import('later'); other('no');",
      'class Shape {',
      '  area() {}',
      '  #size = 1 }',
      'let label = `area`; /* area */',
      'exports.total = (shape) => shape.area();',
    ),
    imports: ['path', 'later'],
    outline: 'variable join, class Shape, method Shape.area, field Shape.#size, variable label, function total',
  },
  'a.py': {
    source: lines(
      'import os.path as p, re; from .unit import Unit',
      'class Shape:',
      '    def area(self):',
      '        local = 1',
      'first, label = 1, "area"  # area',
      'async def total(shape): return f"{shape.area()}"',
      'type Id = str',
    ),
    imports: ['os.path', 're', '.unit'],
    outline: 'class Shape, method Shape.area, variable first, variable label, function total, type Id',
  },
  'a.go': {
    source: lines(
      'package a; import ("fmt"; h "net/http")',
      'type Shape[T any] struct { w, h T }',
      'func (s *Shape[T]) area() int {',
      '  var local int; return local }',
      'const label = "area" // area',
      'func Total(s Shape[int]) int { return s.area() }',
      'var (x, y int); type Sized interface { Size() int }',
    ),
    imports: ['fmt', 'net/http'],
    outline:
      'struct Shape, field Shape.w, field Shape.h, method Shape.area, constant label, function Total, variable x, ' +
      'variable y, interface Sized, method Sized.Size',
  },
  'a.rs': {
    source: lines(
      'use std::{fmt, io}; mod unit;',
      'struct Shape<T> { side: T } impl<T> Shape<T> {',
      '    fn area(&self) -> u32 { 1 }',
      '}',
      'const LABEL: &str = "area"; // area',
      'fn total(shape: Shape<u8>) { println!("{}", shape.area()); }',
      'trait Sized { fn size(&self); } macro_rules! twice { () => {} }',
    ),
    imports: ['std::{fmt, io}', 'unit'],
    outline:
      'module unit, struct Shape, field Shape.side, impl Shape, method Shape.area, constant LABEL, function total, ' +
      'trait Sized, method Sized.size, macro twice',
  },
  'A.java': {
    source: lines(
      'import java.util.List; import static java.lang.Math.max;',
      'class Shape {',
      '  int area() { int local = 1; return local; }',
      '  Shape() {}',
      '  String label = "area"; // area',
      '  int total() { return area(); } }',
      'record Point(int x) {}',
    ),
    imports: ['java.util.List', 'java.lang.Math.max'],
    outline:
      'class Shape, method Shape.area, constructor Shape.Shape, field Shape.label, method Shape.total, class Point, ' +
      'field Point.x',
  },
};

describe('code_map', () => {
  test.each(Object.keys(SAMPLES))('%s has definitions, uses, imports and an outline', async (path) => {
    const { source, imports, outline } = SAMPLES[path];
    const { map, places } = await mapped({ [path]: source });
    expect(await places('definitions', 'area')).toEqual([`${path}:3`]);
    expect(await places('definitions', 'Shape.area')).toEqual([`${path}:3`]);
    expect(await places('definitions', 'Other::area')).toEqual([]);
    expect(await places('uses', 'area')).toEqual([`${path}:6`]);
    expect((await map({ find: 'imports', path })).entries.map(({ text }) => text)).toEqual(imports);
    const { entries } = await map({ find: 'outline', path });
    expect(entries.map(({ kind, owner, name }) => `${kind} ${owner ? `${owner}.` : ''}${name}`).join(', ')).toBe(
      outline,
    );
  });

  test('a model loads the group, and reads an outline', async () => {
    const w = await world({
      files: { 'a.py': 'class A:\n    def b(self):\n        pass\n' },
      script: [call('load_tools', { group: 'code' }), call('code_map', { find: 'outline', path: 'a.py' }), 'done'],
    });
    expect((await w.run()).code).toBe(0);
    expect(w.requests.at(-1).results.at(-1)).toBe('1-3: class A:\n  2-3: def b(self):');
    expect((await w.cli(['call', 'code_map', 'definitions', 'b'])).stdout).toBe('a.py:2-3: (in A) def b(self):\n');
    expect((await w.cli(['call', 'code_map', 'outline', 'a.py'])).stdout).toContain('1-3: class A:');
  });

  test('the cache outlasts the process, and follows changed, new and deleted files', async () => {
    const { map, places, at, cli } = await mapped({ 'a.js': 'function one() {}\n\n', 'b.js': 'one();' });
    utimesSync(at('a.js'), 1000, 1000);
    // A file is not cached until the file system's clock has moved on.
    await sleep(statSync(at('a.js')).ctimeMs % 1000 === 0 ? 2100 : 100);
    expect((await cli(['call', 'code_map', 'uses', 'one', '--json'])).stdout).toMatch(/"parsed": ?2/);
    expect(await map({ find: 'definitions', name: 'one' })).toMatchObject({ parsed: 0, entries: [{ line: 1 }] });

    put(at('a.js'), '\n\nfunction one() {}');
    utimesSync(at('a.js'), 1000, 1000);
    expect(await places('definitions', 'one')).toEqual(['a.js:3']);
    put(at('new/c.js'), 'one();');
    rmSync(at('b.js'));
    expect(await places('uses', 'one')).toEqual(['new/c.js:1']);
  });

  test('a damaged cache is reported, and the lookup still works', async () => {
    const { map, home } = await mapped({ 'a.js': 'class A {}' });
    put(join(home, 'cache/code-map-1.db'), 'not a database'.repeat(100));
    const { entries, notes } = await map({ find: 'definitions', name: 'A' });
    expect(entries).toHaveLength(1);
    expect(notes.join()).toMatch(/Not cached.*code-map-1\.db/);
  });

  test('any encoding, line end and name is read', async () => {
    const source = (end) => ['// é', 'function café() {}', 'café($el, constructor);'].join(end);
    const { places } = await mapped({
      'a.js': Buffer.from(`\uFEFF${source('\r\n')}`, 'utf16le'),
      'b.js': Buffer.from(source('\r'), 'latin1'),
      'c.js': `\uFEFF${source('\n')}`,
    });
    expect(await places('definitions', 'café')).toEqual(['a.js:2', 'b.js:2', 'c.js:2']);
    for (const name of ['$el', 'constructor'])
      expect(await places('uses', name)).toEqual(['a.js:3', 'b.js:3', 'c.js:3']);
  });

  test('ignored, private and outside files stay out', async () => {
    const source = 'class A {}';
    const files = { '.gitignore': 'out/\n*.min.js', 'src/a.js': source, 'src/a.min.js': source, 'out/a.js': source };
    const { map, places, at, folder } = await mapped({ ...files, 'private/a.js': source }, ({ workspace }) => ({
      home: join(workspace, 'private'),
    }));
    put(join(folder, 'outside.js'), source);
    symlinkSync(join(folder, 'outside.js'), at('link.js'));
    expect(await places('definitions', 'A')).toEqual(['src/a.js:1']);
    expect(await places('definitions', 'A', 'src')).toEqual(['src/a.js:1']);
    expect(await places('definitions', 'A', 'out/a.js')).toEqual(['out/a.js:1']);
    expect((await map({ find: 'outline', path: 'private/a.js' })).code).toBe('protected_path');
    expect((await map({ find: 'outline', path: 'link.js' })).code).toBe('outside_workspace');
    expect((await map({ find: 'uses', name: 'A', path: '..' })).code).toBe('outside_workspace');
  });

  test('what is cut or skipped is said', async () => {
    const { map } = await mapped({
      'big.js': `many();${' '.repeat(2_000_000)}`,
      'many.js': 'many();\n'.repeat(500),
      'wide.js': `function f() {} // ${'x'.repeat(500)}\n`.repeat(500),
    });
    const uses = await map({ find: 'uses', name: 'many' });
    expect(uses.entries).toHaveLength(200);
    expect(uses.notes).toEqual([expect.stringMatching(/^The first 200/), expect.stringMatching(/big\.js.*2 MB/)]);
    const outline = await map({ find: 'outline', path: 'wide.js' });
    expect(outline.entries.map(({ text }) => text).join().length).toBeLessThan(30_000);
    expect(outline.notes[0]).toMatch(/of 500\. read_file/);
  });

  test.each([
    [{ find: 'uses' }, 'invalid_input', /"name"/],
    [{ find: 'uses', name: 'a|b' }, 'invalid_input', /grep/],
    [{ find: 'callers', name: 'a' }, 'invalid_input', /definitions/],
    [{ find: 'outline' }, 'invalid_input', /"path"/],
    [{ find: 'outline', path: '.' }, 'not_a_file', /one source file/],
    [{ find: 'uses', name: 'a', path: 'gone' }, 'not_found', /list_files/],
    [{ find: 'imports', path: 'a.md' }, 'unsupported_language', /Python/],
    [{ find: 'outline', path: 'video.ts' }, 'binary', /binary/],
  ])('%j fails with a way forward', async (input, code, reason) => {
    const { map } = await mapped({ 'a.md': 'a', 'video.ts': Buffer.of(71, 0, 1) });
    expect(await map(input)).toMatchObject({ code, reason: expect.stringMatching(reason) });
  });
});

describe('syntax checks', () => {
  /** What write_file reports of a new file. */
  async function checker() {
    const heddle = await (await world()).open();
    let count = 0;
    return async (path, content) =>
      (await heddle.invoke('write_file', { path: `${count++}/${path}`, content })).value.syntaxErrors ?? [];
  }

  test('an error is found on its line', async () => {
    const check = await checker();
    for (const [path, { source }] of Object.entries(SAMPLES)) {
      expect(await check(path, source), path).toEqual([]);
      const broken = source.replace(/^(.*\n){5}/, '$&)').replaceAll('\n', '\r\n');
      expect((await check(path, broken))[0], path).toEqual({ line: 6, message: expect.any(String) });
    }
    expect(await check('a.ts', "export type * from 'a';\nf(1;")).toEqual([{ line: 2, message: 'missing ")"' }]);
    expect(await check('a.md', '((')).toEqual([]);
  });

  test('valid code that a grammar lacks raises no alarm', async () => {
    const check = await checker();
    const valid = [
      ['a.ts', "export type * from 'a'; export { b } from 'b' with { type: 'json' }; f<typeof import('c')>();"],
      ['a.ts', 'interface A<in out T> {\n  <U>(a: U): T\n  <U>(): T\n}\nfor (using a of b) {}'],
      ['a.tsx', 'const a: B & C = <a href="?b=1&c=2">D & E</a>;'],
      ['a.js', 'class A { accessor b = 1 }'],
      ['a.py', 'def f[T = int](a: T = 1): pass'],
      ['a.go', 'package a\ntype A[T any] = B[T]\nvar c, d = new(1 + 2), make(map[int][]int)'],
      ['a.rs', 'unsafe extern "C" { pub safe fn a(); }'],
      ['A.java', 'import module java.base; class A { A() { check(); super(); } }'],
    ];
    for (const [path, text] of valid) expect(await check(path, text), text).toEqual([]);
  });

  test("Heddle's own sources raise no alarm", async () => {
    const check = (path, text) => syntaxErrorsIn(languageOf(path), text);
    for (const path of readdirSync(join(root, 'src'), { recursive: true }).filter((name) => name.endsWith('.ts')))
      expect(await check(path, readFileSync(join(root, 'src', path), 'utf8')), path).toEqual([]);
  });
});
