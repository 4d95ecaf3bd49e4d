// Bundles src/ into dist/, with type declarations. Runs on Node 20.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { build } from 'esbuild';
import { CATALOG_SOURCES, writeCatalog } from './catalog.js';
import { buildStamp, root, sourceDigest } from './stamps.js';

/** The AI SDK imports Zod's `z` by name, which keeps every locale. Heddle speaks English, so their list resolves to that alone. */
const englishZod = {
  name: 'english-zod',
  setup(builder) {
    builder.onResolve({ filter: /^\.\.\/locales\/index\.js$/ }, ({ resolveDir }) =>
      /node_modules.zod\b/.test(resolveDir) ? { path: 'locales', namespace: 'english' } : undefined,
    );
    builder.onLoad({ filter: /./, namespace: 'english' }, () => ({
      contents: "export { default as en } from 'zod/v4/locales/en.js';",
      resolveDir: root,
    }));
  },
};

const lazyCall = (id, name, alias = name) =>
  `const ${alias} = (...given) => process.getBuiltinModule(${id}).${name}(...given);`;

const withBuiltinNames = (source) =>
  source.replace(/^import \{([^}]+)\} from ('node:[\w/]+');/gm, (_, names, id) => {
    const values = names.split(',').filter((name) => name.trim() && !/^\s*type /.test(name));
    // This one takes 2 ms to load, and many runs call none of its functions.
    if (id === "'node:fs/promises'" && !names.includes('constants'))
      return values.map((value) => lazyCall(id, ...value.trim().split(' as '))).join('');
    return `const {${values.join().replaceAll(' as ', ': ')}} = process.getBuiltinModule(${id});`;
  });

/** An `import` of one of Node's modules reads every export, and so loads whatever those load lazily. This does not. */
const lazyBuiltins = {
  name: 'lazy-builtins',
  setup(builder) {
    builder.onResolve({ filter: /^node:/ }, ({ path, kind }) =>
      kind === 'dynamic-import' ? { path, external: true } : { path, namespace: 'builtin' },
    );
    builder.onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `module.exports = process.getBuiltinModule('${path}');`,
    }));
    // esbuild wraps that anew for each file that imports it, export by export. Our own files take only their names.
    builder.onLoad({ filter: /\.ts$/, namespace: 'file' }, async ({ path }) => ({
      loader: 'ts',
      contents: withBuiltinNames(await readFile(path, 'utf8')),
    }));
  },
};

/**
 * esbuild makes a file for each set of entry points that share some code, so every lazy part would split more files off
 * the code that is loaded at start-up. Having each lazy part import all of that code keeps it together.
 */
const wholeStartUp = {
  name: 'whole-start-up',
  setup(builder) {
    builder.onResolve({ filter: /^\..*\.ts$/ }, ({ path, kind, resolveDir }) =>
      kind === 'dynamic-import' ? { path: relative(root, join(resolveDir, path)), namespace: 'lazy' } : undefined,
    );
    builder.onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      contents: `import './src/${/^src.front/.test(path) ? 'cli' : 'host'}.ts'; export * from ${JSON.stringify(`./${path}`)};`,
      resolveDir: root,
    }));
  },
};

/** `heddle/testing` uses the public entry points as any program would, and so splits nothing off them. */
const publicEntries = {
  name: 'public-entries',
  setup(builder) {
    builder.onResolve({ filter: /^\.\.\/(index|pack)\.ts$/ }, ({ path }) => ({
      path: path.replace('..', '.').replace('.ts', '.js'),
      external: true,
    }));
  },
};

/** The licences of the packages whose code is in the bundle. */
function notices(inputs) {
  const folders = new Set(inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  return [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(root, folder, 'package.json'), 'utf8'));
    const file = join(
      root,
      folder,
      readdirSync(join(root, folder)).find((entry) => /^licen[cs]e/i.test(entry)) ?? 'LICENSE',
    );
    // unpdf keeps the licences of what it has bundled itself here.
    const nested = join(root, folder, 'dist/licenses');
    const files = [file, ...(existsSync(nested) ? readdirSync(nested).map((entry) => join(nested, entry)) : [])];
    const texts = files.filter(existsSync).map((path) => readFileSync(path, 'utf8').trim());
    return `${name} ${version} (${license})\n\n${texts.join('\n\n')}\n`;
  });
}

const digest = sourceDigest();
rmSync(join(root, 'dist'), { recursive: true, force: true });
const bundling = {
  absWorkingDir: root,
  chunkNames: 'chunks/[name]-[hash]',
  conditions: ['heddle-source'],
  bundle: true,
  splitting: true,
  minifyWhitespace: true,
  minifySyntax: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: ['@lydell/node-pty', '@vscode/ripgrep', 'playwright-core', 'pg-native'],
  // Bundled CommonJS packages call `require` for Node's own modules.
  banner: { js: 'const require = (id) => process.getBuiltinModule(id);' },
  plugins: [englishZod, lazyBuiltins],
  legalComments: 'none',
  metafile: true,
  logLevel: 'warning',
};
const bundles = await Promise.all([
  build({
    ...bundling,
    entryPoints: ['src/index.ts', 'src/pack.ts', 'src/cli.ts'],
    outdir: 'dist',
    plugins: [...bundling.plugins, wholeStartUp],
  }),
  // Apart, because code shared with the readers would split the main bundle into more files to load at start-up.
  build({
    ...bundling,
    entryPoints: ['formats/*.ts', 'worker/worker.ts', 'worker/watchdog.ts'].map(
      (path) => `src/features/documents/readers/${path}`,
    ),
    entryNames: '[name]',
    outdir: 'dist/readers',
  }),
  build({
    ...bundling,
    entryPoints: { testing: 'src/testing/index.ts' },
    outdir: 'dist',
    external: ['zod'],
    // Failures in it are read by people.
    minifyWhitespace: false,
    minifySyntax: false,
    plugins: [publicEntries],
  }),
]);
const inputs = bundles.flatMap(({ metafile }) => Object.keys(metafile.inputs));
const outputs = Object.values(bundles[0].metafile.outputs).flatMap((output) => Object.keys(output.inputs));
if (outputs.some((input) => input.endsWith('locales/de.js')))
  throw new Error("Zod's locales are in the bundle, and would load at start-up. See englishZod in scripts/build.js.");
await writeCatalog(join(root, 'dist/catalog.tsv'));
inputs.push(...CATALOG_SOURCES.map((name) => `node_modules/${name}`));
writeFileSync(join(root, 'dist/THIRD-PARTY-NOTICES.txt'), notices(inputs).join('\n---\n\n'));

// Without these, the text of many Chinese, Japanese and Korean PDFs cannot be read. Their licence is among them.
cpSync(join(root, 'node_modules/pdfjs-dist/cmaps'), join(root, 'dist/readers/cmaps'), { recursive: true });

// These run inside the sandbox, so each is one file that needs no other.
await build({
  absWorkingDir: root,
  entryPoints: [
    'src/workspace/sandbox/supervisor.ts',
    'src/workspace/sandbox/mirror.ts',
    'src/workspace/sandbox/break-links.ts',
  ],
  outdir: 'dist',
  bundle: true,
  format: 'esm',
  platform: 'node',
});

const tsc = join(root, 'node_modules/typescript/bin/tsc');
execFileSync(
  process.execPath,
  [tsc, '--noEmit', 'false', '--declaration', '--emitDeclarationOnly', '--noCheck', '--outDir', 'dist/types'],
  { cwd: root, stdio: 'inherit' },
);
writeFileSync(buildStamp, digest);
