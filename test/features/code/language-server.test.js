import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { putProgram } from '../../support/machine.js';
import { call } from '../../support/model-server.js';
import { sh } from '../../support/steps.js';
import { requiresSandbox, root, world } from '../../support/world.js';

const FILES = {
  'tsconfig.json': '{"compilerOptions":{"strict":true,"types":[],"lib":["es5"]}}',
  'a.ts': 'export const a = 1;\nexport const old: string = 1;\n',
  'b.ts': "import { a } from './a';\nexport const b: number = a;\n",
};
const edit = (path, old, fresh) => call('edit_file', { path, old, new: fresh });
const errorsIn = ({ results, said }) => [...results, ...said].join('\n').match(/^\w+\.ts:\d+: .*/gm) ?? [];

test('the model hears once of the errors that its edits brought, in any open file, and of no others', async (context) => {
  requiresSandbox(context);
  // Each waits until the model has heard of that many errors, since a slow server's come with a later request.
  const steps = [
    call('read_file', { path: 'b.ts' }),
    edit('a.ts', 'export const a = 1;', "\nexport const a = 'one';"),
    1,
    sh("echo 'export const c = true;' > c.ts; echo 'const byCommand: string = 2;' >> b.ts"),
    edit('a.ts', 'export const old', "import { c } from './c';\nexport const d: number = c;\nexport const old"),
    2,
  ];
  const script = (request, index) => {
    if (typeof steps[0] === 'number' && errorsIn(request).length >= steps[0]) steps.shift();
    return typeof steps[0] === 'number' ? sh(`sleep 1 # ${index}`) : (steps.shift() ?? 'done');
  };
  const w = await world({ script, files: FILES, verify: false });
  const modules = join(w.workspace, 'node_modules');
  for (const name of ['typescript', '@typescript'])
    cpSync(join(root, 'node_modules', name), join(modules, name), { recursive: true, dereference: true });
  mkdirSync(join(modules, '.bin'));
  symlinkSync('../typescript/bin/tsc', join(modules, '.bin/tsc'));
  const { result } = await w.run();
  expect(errorsIn(w.requests.at(-1)).sort()).toEqual([
    "a.ts:4: Type 'boolean' is not assignable to type 'number'.",
    "b.ts:2: Type 'string' is not assignable to type 'number'.",
  ]);
  expect(result.files.sort()).toEqual(['a.ts', 'b.ts', 'c.ts']);
});

test('a server that writes and crashes leaves no trace', async (context) => {
  requiresSandbox(context);
  const w = await world({ script: [edit('a.py', '1', '2'), 'done'], files: { 'a.py': 'a = 1\n' }, verify: false });
  putProgram(join(w.workspace, '.venv/bin/pylsp'), '#!/bin/sh\ntouch cache; echo rubbish; exit 3');
  expect((await w.cli(['doctor'])).stdout).toContain('pylsp (Python)');
  const { stderr } = await w.run();
  expect([w.requests[1].results, w.has('cache'), stderr]).toEqual([
    ['Edited a.py (1 replacement).\n1\ta = 2'],
    false,
    '',
  ]);
});
