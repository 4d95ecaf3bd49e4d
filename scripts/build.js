// Builds the stale parts of dist/: those that are named, or else all but the type declarations.
// With --fresh it builds every part from nothing, as for a release. Runs on Node 20.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { build } from 'esbuild';
import { noticesFor } from './notices.js';
import { ALL_PARTS, isStale, readStamp, removeStamp, root, writeStamp } from './stamps.js';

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
  external: ['@lydell/node-pty', '@vscode/ripgrep', 'playwright-core', 'pg-native', 'sharp'],
  // Bundled CommonJS packages call `require` for Node's own modules.
  banner: { js: 'const require = (id) => process.getBuiltinModule(id);' },
  plugins: [englishZod, lazyBuiltins],
  legalComments: 'none',
  metafile: true,
  logLevel: 'warning',
};

const dist = (name = '') => join(root, 'dist', name);
const remove = (name) => rmSync(dist(name), { recursive: true, force: true });
const inputsOf = (...results) => results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
const THIRD_PARTY = ['readers', 'catalog', 'bundle'];

/** Each builds one part, and gives the files and folders that it was built from. */
const PARTS = {
  /** These run inside the sandbox, so each is one file that needs no other. */
  async sandbox() {
    const entryPoints = ['supervisor', 'mirror', 'break-links'].map(
      (name) => `src/workspace/sandbox/programs/${name}.ts`,
    );
    const options = { absWorkingDir: root, bundle: true, format: 'esm', platform: 'node', metafile: true };
    return inputsOf(await build({ ...options, entryPoints, outdir: 'dist', plugins: [lazyBuiltins] }));
  },

  /** Apart, because code shared with the readers would split the main bundle into more files to load at start-up. */
  async readers() {
    remove('readers');
    const folder = 'src/features/documents/readers';
    const entryPoints = ['formats/*.ts', 'worker/worker.ts', 'worker/watchdog.ts'].map((path) => `${folder}/${path}`);
    const readers = await build({ ...bundling, entryPoints, entryNames: '[name]', outdir: 'dist/readers' });
    cpSync(join(root, 'node_modules/@embedpdf/pdfium/dist/pdfium.wasm'), dist('readers/pdfium.wasm'));
    return [`${folder}/formats`, ...inputsOf(readers)];
  },

  async catalog() {
    const { writeCatalog } = await import('./catalog.js');
    return ['scripts/catalog.js', ...(await writeCatalog(dist('catalog.tsv')))];
  },

  async bundle() {
    remove('chunks');
    const [main, testing] = await Promise.all([
      build({
        ...bundling,
        entryPoints: ['src/index.ts', 'src/pack.ts', 'src/cli.ts'],
        outdir: 'dist',
        plugins: [...bundling.plugins, wholeStartUp],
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
    const kept = Object.values(main.metafile.outputs).flatMap((output) => Object.keys(output.inputs));
    if (kept.some((input) => input.endsWith('locales/de.js')))
      throw new Error(
        "Zod's locales are in the bundle, and would load at start-up. See englishZod in scripts/build.js.",
      );
    return ['src', ...inputsOf(main, testing).filter((input) => input.includes('node_modules/'))];
  },

  async notices() {
    await update(THIRD_PARTY);
    writeFileSync(dist('THIRD-PARTY-NOTICES.txt'), noticesFor(THIRD_PARTY.flatMap((part) => readStamp(part).packages)));
    return ['src', 'scripts'];
  },

  types() {
    remove('types');
    const flags = ['--noEmit', 'false', '--emitDeclarationOnly', '--noCheck', '--outDir', 'dist/types'];
    execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', ...flags], { cwd: root, stdio: 'inherit' });
    return ['src', 'tsconfig.json'];
  },
};

async function update(parts) {
  for (const part of parts) {
    if (!isStale(part)) continue;
    removeStamp(part);
    writeStamp(part, await PARTS[part]());
  }
}

/** Waits for any other build to end, since the tests' workers may each start one. */
async function lock() {
  const file = dist('.lock');
  mkdirSync(dist(), { recursive: true });
  for (;;) {
    try {
      writeFileSync(file, String(process.pid), { flag: 'wx' });
      return process.on('exit', () => rmSync(file, { force: true }));
    } catch (error) {
      if (error.code !== 'EEXIST') throw error;
    }
    try {
      process.kill(Number(readFileSync(file, 'utf8')) || process.pid, 0);
    } catch (error) {
      // The build that held it was killed.
      if (error.code === 'ESRCH') rmSync(file, { force: true });
    }
    await sleep(50);
  }
}

const named = process.argv.slice(2);
const unknown = named.find((name) => name !== '--fresh' && !ALL_PARTS.includes(name));
if (unknown) throw new Error(`There is no part "${unknown}". The parts are ${ALL_PARTS.join(', ')}.`);
await lock();
if (named.includes('--fresh')) {
  for (const name of readdirSync(dist())) if (name !== '.lock') remove(name);
  await update(ALL_PARTS);
} else await update(named.length > 0 ? named : ALL_PARTS.filter((part) => part !== 'types'));
