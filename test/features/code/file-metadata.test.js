import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, linkSync, lstatSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { getAttributeSync, setAttributeSync } from '@napi-rs/xattr';
import { describe, expect, test } from 'vitest';
import { launcher } from '../../support/build.js';
import { call } from '../../support/model-server.js';
import { sh, stepping } from '../../support/steps.js';
import { put, world } from '../../support/world.js';

const isRoot = process.getuid() === 0;
const undo = async (w) => expect((await w.cli(['runs', 'undo', 'last'])).code).toBe(0);
const ownerOf = (path) => `${lstatSync(path).uid}:${lstatSync(path).gid}`;

describe.each([
  ['edit_file', call('edit_file', { path: 'f', old: 'old text', new: 'new' }), 'new'],
  ['write_file', call('write_file', { path: 'f', content: 'new and longer' }), 'new and longer'],
  ['a command', sh('printf new > f'), 'new'],
])('%s, and then undo', (_, step, content) => {
  test.each([
    ['a file', false],
    ['a file with hard links', true],
  ])('keep the owner, mode and attributes of %s', async (_, isLinked) => {
    const w = await stepping([step], { files: { f: 'old text' }, env: { HEDDLE_SANDBOX: 'none' } });
    const file = join(w.workspace, 'f');
    const links = isLinked ? [join(w.workspace, 'twin'), join(w.folder, 'outside')] : [];
    for (const link of links) linkSync(file, link);
    if (isRoot) chownSync(file, 1234, 5678);
    chmodSync(file, 0o664);
    setAttributeSync(file, 'user.tag', Buffer.of(0, 255));
    const state = () => ({
      texts: [file, ...links].map((path) => readFileSync(path, 'utf8')),
      kept: [ownerOf(file), statSync(file).mode, statSync(file).nlink, getAttributeSync(file, 'user.tag')],
      names: readdirSync(w.workspace),
    });
    const before = state();
    await w.run();
    expect(state()).toEqual({ ...before, texts: before.texts.map(() => content) });
    await undo(w);
    expect(state()).toEqual(before);
  });
});

test('undo does not write through a hard link that the run made', async () => {
  const w = await stepping([sh('ln -f precious f')], { files: { f: 'old', precious: 'precious' } });
  await w.run();
  expect(w.read('f')).toBe('precious');
  await undo(w);
  expect([w.read('f'), w.read('precious')]).toEqual(['old', 'precious']);
});

test("an edit to an installed package does not reach the package manager's store", async () => {
  const w = await world({ files: { 'node_modules/dep/keep': '' } });
  const stored = join(w.folder, 'store/index.js');
  put(stored, 'old');
  linkSync(stored, join(w.workspace, 'node_modules/dep/index.js'));
  await (await w.open()).invoke('edit_file', { path: 'node_modules/dep/index.js', old: 'old', new: 'new' });
  expect([w.read('node_modules/dep/index.js'), readFileSync(stored, 'utf8')]).toEqual(['new', 'old']);
});

test.runIf(isRoot)("what root's undo brings back belongs to the owner of its folder", async () => {
  const w = await stepping([sh('rm -r src')], { files: { 'src/deep/f': 'a' }, env: { HEDDLE_SANDBOX: 'none' } });
  execFileSync('sh', ['-c', 'ln -s deep src/link && chown -hR 1234:5678 .'], { cwd: w.workspace });
  await w.run();
  expect(w.has('src')).toBe(false);
  await undo(w);
  for (const path of ['src', 'src/deep', 'src/deep/f', 'src/link'])
    expect(ownerOf(join(w.workspace, path)), path).toBe('1234:5678');
});

test.runIf(isRoot && process.platform === 'linux')(
  'a user who cannot give files away still keeps their owner',
  async () => {
    const w = await world({ files: { f: 'old' } });
    chownSync(join(w.workspace, 'f'), 1234, 5678);
    const heddle = [process.execPath, launcher(), 'call', 'write_file', 'f', '--content', 'new'];
    execFileSync('setpriv', ['--bounding-set=-chown', ...heddle], { cwd: w.workspace, env: w.env });
    expect([w.read('f'), ownerOf(join(w.workspace, 'f'))]).toEqual(['new', '1234:5678']);
  },
);
