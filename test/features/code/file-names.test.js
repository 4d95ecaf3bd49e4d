import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { globMatcher } from '../../../src/features/verify/classify-files.ts';
import { put, world } from '../../support/world.js';

describe.each([
  ['a no-break space', 'my\u00A0notes', 'my notes'],
  ['the narrow space of a screenshot', '9.41\u202FAM', '9.41 AM'],
  ['decomposed accents', 're\u0301sume\u0301', 'résumé'],
  ['composed accents, typed decomposed', 'résumé', 're\u0301sume\u0301'],
  ['a curly apostrophe', 'Ann’s', "Ann's"],
])('a name with %s', (_, stored, typed) => {
  test('is found by every tool, and no write makes a twin', async () => {
    const [real, path] = [`${stored}/${stored}.js`, `${typed}/${typed}.js`];
    const w = await world({ files: { [real]: 'function one() {}' } });
    const heddle = await w.open();
    const use = async (name, input) => (await heddle.invoke(name, input)).value;
    expect(await use('read_file', { path })).toMatchObject({ path: real, text: 'function one() {}' });
    expect((await use('list_files', { path: typed })).files).toEqual([real]);
    expect((await use('list_files', { glob: `${typed}/*.js` })).files).toEqual([real]);
    expect((await use('grep', { pattern: 'one', path })).total).toBe(1);
    expect(JSON.stringify(await use('code_map', { find: 'outline', path }))).toContain('one');
    await use('edit_file', { path, old: 'one', new: 'two' });
    expect(w.read(real)).toBe('function two() {}');
    expect(await use('write_file', { path, content: '3' })).toMatchObject({ path: real, created: false });
    await use('write_file', { path: `${typed}/new`, content: '' });
    expect(readdirSync(w.workspace, { recursive: true }).sort()).toEqual([stored, real, `${stored}/new`].sort());
  });
});

test('of names that look the same, the exact one is used, and otherwise none', async () => {
  const w = await world({ files: { 'a\u00A0b': 'no-break', 'a\u202Fb': 'narrow' } });
  const heddle = await w.open();
  expect((await heddle.invoke('read_file', { path: 'a\u202Fb' })).value.text).toBe('narrow');
  const { reason } = await heddle.invoke('write_file', { path: 'a b', content: '' });
  expect(reason).toContain('"a\\u00a0b", "a\\u202fb"');
  expect(w.has('a b')).toBe(false);
});

test('a name that only looks the same cannot lead out of the workspace', async () => {
  const w = await world();
  put(join(w.folder, 'outside'), 'secret');
  symlinkSync('../outside', join(w.workspace, 'a\u00A0b'));
  expect(await (await w.open()).invoke('read_file', { path: 'a b' })).toMatchObject({ code: 'outside_workspace' });
});

describe('brackets in a glob', () => {
  const routes = [
    '[id]',
    '[user-id]',
    '[...slug]',
    '[[...all]]',
    '[[lang]]',
    '[id=integer]',
    '[a]-[b]',
    '(shop)',
    'c++',
    '[x]+y',
    '[año 1]',
  ];
  const cases = [
    ...routes.map((route) => [`pages/${route}/*.ts`, [`pages/${route}/a.ts`]]),
    ['**/[...slug]/[a-c].ts', ['pages/[...slug]/a.ts']],
    ['pages/{[id],[user-id]}/a.ts', ['pages/[id]/a.ts', 'pages/[user-id]/a.ts']],
    ['pages/\\[id\\]/*', ['pages/[id]/a.ts']],
    ['[user-id].tsx', ['[user-id].tsx']],
    ['v[0-9]?.md', ['v1a.md']],
    ['v[!0-9]*.md', ['vxa.md']],
    ['v[[:digit:]]a.md', ['v1a.md']],
  ];
  const paths = [...routes.map((route) => `pages/${route}/a.ts`), '[user-id].tsx', 'v1a.md', 'vxa.md'];

  test('stand for themselves or for a class, in list_files and grep', async () => {
    const heddle = await (await world({ files: Object.fromEntries(paths.map((path) => [path, 'x'])) })).open();
    for (const [glob, files] of cases) {
      expect((await heddle.invoke('list_files', { glob })).value?.files, glob).toEqual(files);
      expect((await heddle.invoke('grep', { pattern: 'x', glob })).value?.total, glob).toBe(files.length);
    }
  });

  test('and in verify.protect', () => {
    for (const [glob, files] of cases) expect(paths.filter(globMatcher([glob])), glob).toEqual(files);
  });
});
