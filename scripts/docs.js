// Writes docs/reference/ and the table of providers from the code, and checks every relative link. With --check it writes nothing.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { brokenLinks } from './reference/links.js';
import { root } from './stamps.js';

/** Commands and settings are plain data, so nothing that loads lazily is needed to describe them. */
const noLazyParts = {
  name: 'no-lazy-parts',
  setup(builder) {
    builder.onResolve({ filter: /./ }, ({ kind }) => (kind === 'dynamic-import' ? { external: true } : undefined));
  },
};

const read = (name) => readFileSync(join(root, name), 'utf8').replaceAll('\r\n', '\n');

async function generate() {
  const folder = mkdtempSync(join(tmpdir(), 'heddle-docs-'));
  try {
    const outfile = join(folder, 'pages.mjs');
    await build({
      absWorkingDir: root,
      entryPoints: ['scripts/reference/pages.js'],
      outfile,
      conditions: ['heddle-source'],
      bundle: true,
      format: 'esm',
      platform: 'node',
      banner: { js: 'const require = (id) => process.getBuiltinModule(id);' },
      plugins: [noLazyParts],
      logLevel: 'error',
    });
    return (await import(pathToFileURL(outfile))).pages(read);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

const problems = [];
for (const [name, text] of Object.entries(await generate())) {
  const file = join(root, name);
  if (existsSync(file) && read(name) === text) continue;
  if (process.argv.includes('--check')) {
    problems.push(`${name} does not match the code. Run "npm run docs", and commit the result.`);
  } else {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
    console.log(`Wrote ${name}.`);
  }
}
problems.push(...brokenLinks(root));
for (const problem of problems) console.error(problem);
process.exitCode = problems.length > 0 ? 1 : 0;
