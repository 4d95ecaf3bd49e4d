import { hash } from 'node:crypto';
import { mkdirSync, readdirSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { expect, test } from 'vitest';
import { pdf } from '../../support/documents.js';
import { shelf } from '../../support/shelf.js';
import { put } from '../../support/world.js';

const filesWith = (dose) => ({
  'docs/open.pdf': pdf([`The dose is ${dose} units.`, 'No dose on Sundays.']),
  'docs/locked.pdf': pdf([`A locked dose is ${dose} units.`], { password: 'pw' }),
});
const FILES = filesWith('106');

/** Has the files say 10^6, and the indexes hold that an older reader got "106" from these very files. */
function age({ home, workspace }) {
  for (const [path, bytes] of Object.entries(filesWith('10^6'))) {
    put(join(workspace, path), bytes);
    const { size, mtimeNs, ctimeNs } = statSync(join(workspace, path), { bigint: true });
    const facts = { recipe: 'pdf@0 1.1', hash: hash('sha256', bytes), stamp: `${size} ${mtimeNs} ${ctimeNs}` };
    for (const name of readdirSync(join(home, 'indexes')).filter((file) => !/-(wal|shm)$/.test(file))) {
      using db = new DatabaseSync(join(home, 'indexes', name));
      db.prepare('UPDATE sources SET facts = json_patch(facts, ?) WHERE name LIKE ?').run(
        JSON.stringify(facts),
        `%${path}`,
      );
    }
  }
}

const found = async (w, ...flags) =>
  (await w.cli(['search', 'dose', '--json', ...flags])).json.hits
    .map(({ text, stale = '' }) => `${text} ${stale}`.trim())
    .sort();

test("a search reads an older reader's files again, and marks the one that it cannot", async () => {
  const w = await shelf(FILES);
  await w.cli(['index', '--password', 'pw']);
  age(w);
  w.embedder.texts.length = 0;
  expect(await found(w)).toEqual([
    'A locked dose is 106 units. reader updated',
    'No dose on Sundays.',
    'The dose is 10^6 units.',
  ]);
  expect(w.embedder.texts).toEqual([expect.stringContaining('The dose is 10^6'), 'dose']);
  expect((await w.cli(['search', 'dose'])).stderr).not.toContain('again');
  expect((await w.cli(['index'])).stdout).toMatch(/locked\.pdf: It keeps the text of an older reader.*password/);
  await w.cli(['index', '--password', 'pw']);
  expect(await found(w)).toContain('A locked dose is 10^6 units.');
});

test('a collection marks old readings until it is indexed, and an empty mount point loses nothing', async () => {
  const w = await shelf(FILES);
  await w.cli(['index', 'docs/open.pdf', '--collection', 'team']);
  await w.cli(['index', 'docs']);
  age(w);
  expect(await found(w, '--collection', 'team')).toContain('The dose is 106 units. reader updated');
  await w.cli(['index', '--collection', 'team']);
  expect(await found(w, '--collection', 'team')).toContain('The dose is 10^6 units.');

  renameSync(join(w.workspace, 'docs'), join(w.workspace, 'unmounted'));
  mkdirSync(join(w.workspace, 'docs'));
  expect(await w.cli(['index'])).toMatchObject({
    stdout: expect.stringContaining('has 2 passages'),
    stderr: expect.stringContaining('is empty'),
  });
});
