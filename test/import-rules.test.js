import { spawnSync } from 'node:child_process';
import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { put, root, tempFolder } from './support/world.js';

test('the import rules refuse a cycle, a feature that passes the public API, and an import upwards', () => {
  const project = tempFolder();
  for (const name of ['package.json', '.dependency-cruiser.js']) cpSync(join(root, name), join(project, name));
  symlinkSync(join(root, 'node_modules'), join(project, 'node_modules'));
  const files = {
    'pack.ts': "export { core } from './kernel/core.ts';",
    'kernel/core.ts': 'export const core = 1;',
    'kernel/upwards.ts': "export * from '../engine/a.ts';",
    'engine/a.ts': "import type { B } from './b.ts'; export type A = B[];",
    'engine/b.ts': "export type B = 1; export const lazily = () => import('./a.ts');",
    'features/good/index.ts': "export { core } from 'heddle/pack';",
    'features/deep/index.ts': "export { core } from '../../kernel/core.ts';",
    'features/nosy/index.ts': "export { core } from '../good/index.ts';",
  };
  for (const [path, text] of Object.entries(files)) put(join(project, 'src', path), text);
  const { stdout, status } = spawnSync(process.execPath, [join(root, 'node_modules/.bin/depcruise'), 'src'], {
    cwd: project,
    encoding: 'utf8',
  });
  expect(stdout.match(/(?<=error )\S+ \S+/g).sort()).toEqual([
    'features-use-the-public-api: src/features/deep/index.ts',
    'features-use-the-public-api: src/features/nosy/index.ts',
    'kernel-imports-downwards: src/kernel/upwards.ts',
    'no-cycles: src/engine/a.ts',
  ]);
  expect(status).not.toBe(0);
});
