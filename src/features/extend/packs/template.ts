import { API_VERSION } from 'heddle/pack';
import { indent } from '../../../lib/format.ts';

const manifest = (name: string) => ({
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
export const filesOf = (name: string, word: string, steps: readonly string[]): Record<string, string> => ({
  'package.json': `${JSON.stringify(manifest(name), null, 2)}\n`,
  'index.js': pack(word),
  'index.test.js': test(word),
  'README.md': readme(name, word, steps),
  '.gitignore': 'node_modules/\n*.tgz\n',
});
