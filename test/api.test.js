import { spawnSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { built } from './support/build.js';
import { put, root, tempFolder } from './support/world.js';

/** What the released package exported. A name may be added, and none may be taken away. */
const RELEASED = {
  heddle: {
    values: `defineCommand definePack failed nothing open produced`,
    types: `Approval ApprovalRequest Approve Citation Command Context Failed Heddle InvokeOptions LiveEvent
      Nothing OpenOptions Outcome Pack Permission Produced Receipt ResumeOptions RunEvent RunOptions
      RunResult SharedBudget Stop Surface Verdict`,
  },
  'heddle/pack': {
    values: `API_VERSION HealthCheck HeddleError Index Journal ModelError Models Prompt Provider Reader
      SearchStage Veto Watcher Workspace defineContract defineSettings provide`,
    types: `Block Chunk Collection Contract Document DocumentFile Embedder Filter Guards JournalEntry
      JournalEvent Lease Message Model ModelFault ModelRequest NewChunk Part Place Provision Ranking Reply
      Reranker RunRecord Scored Search SessionRecord Settings Source ToolSpec Totals Usage WholeSession`,
  },
  'heddle/testing': {
    values: `indexSuite journalSuite scriptedModel`,
    types: `ScriptedReply SeenRequest`,
  },
};

const read = (path) => readFileSync(join(root, path), 'utf8');
const words = (text) => text.match(/\w+/g).sort();

/** Compiles some files in a project that has installed this package, and none of those that it bundles. */
function compile(files) {
  const project = tempFolder();
  for (const path of ['package.json', 'types', 'dist/types'])
    cpSync(join(built('types'), path), join(project, 'node_modules/heddle', path), { recursive: true });
  for (const name of ['zod', 'sharp', '@types'])
    symlinkSync(join(root, 'node_modules', name), join(project, 'node_modules', name));
  put(join(project, 'package.json'), '{ "type": "module" }');
  for (const [name, text] of Object.entries(files)) put(join(project, name), text);
  const flags =
    '--strict --module nodenext --target esnext --lib esnext --checkJs --types node --declaration --outDir out';
  const tsc = join(root, 'node_modules/typescript/bin/tsc');
  const { stdout, status } = spawnSync(process.execPath, [tsc, ...flags.split(' '), ...Object.keys(files)], {
    cwd: project,
    encoding: 'utf8',
  });
  return { stdout, status };
}

/** What the examples take for granted. */
const GIVEN = `
  import * as heddle from 'heddle';
  import * as api from 'heddle/pack';
  import * as testing from 'heddle/testing';
  declare global {
    const { open, definePack }: typeof heddle;
    const { provide, SearchStage }: typeof api;
    type SearchStage = api.SearchStage;
    const { scriptedModel }: typeof testing;
    const askTheUser: (request: heddle.ApprovalRequest) => Promise<boolean>;
    const tellTheTeam: (verdict: heddle.Verdict) => Promise<void>;
    const orders: { find(number: number, options: { signal: AbortSignal }): Promise<{ status: string } | undefined> };
    const findOrder: heddle.Command;
    const pack: heddle.Pack;
    const home: string;
  }`;

function examplesInManual() {
  const pages = ['README.md', ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`)];
  return pages
    .filter((page) => page.endsWith('.md'))
    .flatMap((page) =>
      Array.from(read(page).matchAll(/^```([jt]s)\n(.*?)^```/gms), ([, language, code], at) => [
        `${page.replace(/\W/g, '-')}-${at + 1}.${language}`,
        `${code}\nexport {};`,
      ]),
    );
}

const exportsOf = (file) => words(read(file).replace(/\/\/.*|from '.*'|\b(export|type)\b/g, ''));

test.each([
  ['heddle', 'src/index.ts'],
  ['heddle/testing', 'src/testing/index.ts'],
])('%s exports the released names, and no others', async (entry, file) => {
  const { values, types } = RELEASED[entry];
  expect(Object.keys(await import(entry)).sort()).toEqual(words(values));
  expect(exportsOf(file)).toEqual(words(`${values} ${types}`));
});

test('heddle/pack exports the released values, and a change to its names is deliberate', async () => {
  const values = Object.keys(await import('heddle/pack'));
  expect(values).toEqual(expect.arrayContaining(words(RELEASED['heddle/pack'].values)));
  expect(exportsOf('src/pack.ts'), 'Bring test/pack-exports.txt up to date').toEqual(
    words(read('test/pack-exports.txt')),
  );
});

test("the manual's examples, the released types and a typed pack pass strict tsc", () => {
  const examples = examplesInManual();
  expect(examples.length).toBeGreaterThanOrEqual(9);
  const released = Object.entries(RELEASED).map(([entry, { values, types }]) => [
    `${entry.replace('/', '-')}.ts`,
    `export type { ${words(`${values} ${types}`)} } from '${entry}';`,
  ]);
  const compiled = compile({
    ...Object.fromEntries([...examples, ...released]),
    'given.ts': GIVEN,
    'pack.ts': read('test/support/public-types.ts'),
  });
  expect(compiled).toEqual({ stdout: '', status: 0 });
});
