import { existsSync, lstatSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { API_VERSION, type Context, HeddleError } from 'heddle/pack';
import { indent } from '../../../lib/format.ts';
import { expandHome } from '../../../lib/paths.ts';
import { isPacksOwn } from './contents.ts';
import { quoted } from './sources.ts';

const manifestOf = (name: string) => ({
  name,
  version: '0.1.0',
  description: 'A pack for Heddle.',
  keywords: ['heddle-pack'],
  type: 'module',
  exports: './index.js',
  files: ['*.js', '!*.test.js'],
  scripts: { test: 'node --test' },
  // Optional, so that npm fetches neither. Heddle supplies both.
  peerDependencies: { heddle: '*', zod: '^4.2.0' },
  peerDependenciesMeta: { heddle: { optional: true }, zod: { optional: true } },
});

const pack = (word: string) => `import { defineCommand, definePack, produced } from 'heddle';
import { defineSettings } from 'heddle/pack';
import * as z from 'zod';

// Start each name with "${word}". No built-in name will ever have a hyphen in its first word.

const settings = defineSettings({
  section: '${word}',
  schema: z.strictObject({ greeting: z.string().default('Hello').describe('The word before the name') }),
});

const greet = defineCommand({
  name: '${word} greet',
  description: 'Greet someone by name.',
  permissions: ['read'],
  surfaces: ['cli', 'model'],
  input: () => z.strictObject({ name: z.string().min(1).describe('Who to greet') }),
  async run({ name }, ctx) {
    const { greeting } = await ctx.settings(settings);
    return produced(\`\${greeting}, \${name}!\`);
  },
  cli: { positional: ['name'] },
});

export default definePack({
  name: '${word}',
  apiVersion: ${API_VERSION},
  settings: [settings],
  commands: [greet],
});
`;

const test = (word: string) => `import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { open } from 'heddle';
import { scriptedModel } from 'heddle/testing';
import pack from './index.js';

test('a model greets someone, in the words of the settings', async (t) => {
  const home = mkdtempSync(join(tmpdir(), '${word}-'));
  const model = scriptedModel([{ call: '${word}_greet', input: { name: 'Ada' } }, 'Done.']);
  const config = { ...model.config, '${word}': { greeting: 'Welcome' } };
  const heddle = await open({ packs: [model.pack, pack], config, home, workspace: false });
  t.after(async () => {
    await heddle.close();
    rmSync(home, { recursive: true });
  });

  const result = await heddle.run('Greet Ada');

  assert.equal(result.stop, 'answered');
  assert.deepEqual(model.requests[1].results, ['Welcome, Ada!']);
});
`;

const readme = (name: string, word: string, steps: readonly string[]) => `# ${name}

A pack for Heddle. It adds the command \`${word} greet\`, for people and for the model.

${indent(steps.join('\n'), '    ')}

\`heddle config set ${word}.greeting Welcome\` changes its setting.

The tests reach Heddle through links in \`node_modules\`. After a clone, or after \`npm install\`, which deletes them,
\`heddle packs link\` makes them again.

To share the pack, run \`npm pack\` or \`npm publish\`. Others give the tarball or the name to \`heddle packs add\`.
`;

/** `word` is the first word of every name that the pack registers. */
const filesOf = (name: string, word: string, steps: readonly string[]): Record<string, string> => ({
  'package.json': `${JSON.stringify(manifestOf(name), null, 2)}\n`,
  'index.js': pack(word),
  'index.test.js': test(word),
  'README.md': readme(name, word, steps),
  '.gitignore': 'node_modules/\n*.tgz\n',
});

const NAME = /^(?=.{1,40}$)[a-z][a-z\d]*(-[a-z\d]+)*$/;

const folderOf = (name: string) => dirname(fileURLToPath(import.meta.resolve(`${name}/package.json`)));

/** `npm test` finds the Node among these first, so it works where the one on the PATH is too old for Heddle. */
function link(folder: string): string[] {
  const links = { heddle: folderOf('heddle'), zod: folderOf('zod'), '.bin/node': process.execPath };
  return Object.entries(links).flatMap(([name, target]) => {
    const path = join(folder, 'node_modules', name);
    const there = lstatSync(path, { throwIfNoEntry: false });
    const isFile = name.startsWith('.bin');
    if ((there && !there.isSymbolicLink()) || (isFile && process.platform === 'win32')) return [];
    mkdirSync(dirname(path), { recursive: true });
    if (there) rmSync(path);
    symlinkSync(target, path, isFile ? 'file' : 'junction');
    return basename(name);
  });
}

export function relink(given: string, { cwd }: Context) {
  const folder = resolve(cwd, expandHome(given));
  if (!existsSync(join(folder, 'package.json')) || folder === folderOf('heddle'))
    throw new HeddleError('invalid_input', `${folder} is not a pack's folder, with a package.json of its own.`);
  return { folder, linked: link(folder) };
}

export function scaffold(given: string, { cwd }: Context) {
  const folder = resolve(cwd, expandHome(given));
  const name = basename(folder);
  if (!NAME.test(name) || name === 'heddle' || name === 'zod') {
    const rule = 'up to 40 lower-case letters, digits and single hyphens, such as acme-orders';
    throw new HeddleError('invalid_input', `"${name}" cannot be a pack's name. Use ${rule}.`);
  }
  if (existsSync(folder) && (!statSync(folder).isDirectory() || readdirSync(folder).length > 0))
    throw new HeddleError('exists', `${folder} exists already. Choose another name.`);

  const word = isPacksOwn(name) ? name : `${name}-pack`;
  const steps = ['npm test', 'heddle packs add . --yes', `heddle ${word} greet Ada`];
  const files = filesOf(name, word, steps);
  mkdirSync(folder, { recursive: true });
  for (const [file, text] of Object.entries(files)) writeFileSync(join(folder, file), text, { flag: 'wx' });
  link(folder);
  const way = relative(cwd, folder).replace(/^-/, './-');
  return { name, folder, files: Object.keys(files), steps: [...(way ? [`cd ${quoted(way)}`] : []), ...steps] };
}
