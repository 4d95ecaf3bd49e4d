import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, extname, join } from 'node:path';
import { type Context, findProgram } from 'heddle/pack';
import { tryRead } from '../../../lib/file-system.ts';
import { isInside } from '../../../lib/paths.ts';

export interface Server {
  readonly program: string;
  readonly args?: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  /** Its `initializationOptions`. */
  readonly options?: object;
  /** Whether the program at this path can serve. */
  fits?(path: string, ctx: Context): boolean;
  /** It is asked through tsserver's own requests, since what it publishes does not say when it has finished. */
  readonly wrapsTsserver?: true;
}

export interface Language {
  readonly name: string;
  /** The protocol's name for each kind of file. */
  readonly extensions: Readonly<Record<string, string>>;
  /** Files that mark a project. Without one, a server would guess at its settings, and report what is no error. */
  readonly markers?: readonly string[];
  /** The first that is installed is used. */
  readonly servers: readonly Server[];
}

function isNativeTypeScript(path: string): boolean {
  const manifest = tryRead(() => readFileSync(join(realpathSync(path), '../../package.json'), 'utf8'));
  // pnpm's program is a script, and not a link into the package.
  const text = manifest?.includes('"name": "typescript"')
    ? manifest
    : tryRead(() => readFileSync(join(path, '../../typescript/package.json'), 'utf8'));
  return Number(/"version":\s*"(\d+)/.exec(text ?? '')?.[1]) >= 7;
}

/** rustup has a program of this name even where the component is not installed. */
function isRustAnalyzer(path: string, { env }: Context): boolean {
  const toolchains = join(env.RUSTUP_HOME ?? join(path, '../../../.rustup'), 'toolchains');
  const names = existsSync(join(path, '../rustup')) && tryRead(() => readdirSync(toolchains));
  return !names || names.some((name) => existsSync(join(toolchains, name, 'bin/rust-analyzer')));
}

export const LANGUAGES: readonly Language[] = [
  {
    name: 'TypeScript',
    extensions: {
      ts: 'typescript',
      mts: 'typescript',
      cts: 'typescript',
      tsx: 'typescriptreact',
      js: 'javascript',
      mjs: 'javascript',
      cjs: 'javascript',
      jsx: 'javascriptreact',
    },
    markers: ['tsconfig.json', 'jsconfig.json'],
    servers: [
      { program: 'tsc', args: ['--lsp', '--stdio'], fits: isNativeTypeScript },
      {
        program: 'typescript-language-server',
        args: ['--stdio'],
        options: { disableAutomaticTypingAcquisition: true, tsserver: { useSyntaxServer: 'never' } },
        wrapsTsserver: true,
      },
    ],
  },
  {
    name: 'Python',
    extensions: { py: 'python', pyi: 'python' },
    servers: [
      { program: 'basedpyright-langserver', args: ['--stdio'] },
      { program: 'pyright-langserver', args: ['--stdio'] },
      { program: 'ty', args: ['server'] },
      { program: 'pylsp' },
    ],
  },
  {
    name: 'Go',
    extensions: { go: 'go' },
    markers: ['go.mod'],
    servers: [{ program: 'gopls', options: { pullDiagnostics: true } }],
  },
  {
    name: 'Rust',
    extensions: { rs: 'rust' },
    markers: ['Cargo.toml'],
    servers: [
      {
        program: 'rust-analyzer',
        fits: isRustAnalyzer,
        env: { CARGO_TARGET_DIR: '/tmp/rust-analyzer' },
        options: { checkOnSave: false },
      },
    ],
  },
  {
    name: 'C and C++',
    extensions: { c: 'c', h: 'cpp', cc: 'cpp', cpp: 'cpp', cxx: 'cpp', hh: 'cpp', hpp: 'cpp' },
    markers: ['compile_commands.json', 'build/compile_commands.json', 'compile_flags.txt'],
    servers: [{ program: 'clangd', args: ['--background-index=false'] }],
  },
];

const PROJECT_PROGRAMS = ['node_modules/.bin', '.venv/bin', 'venv/bin'];

export const languageIdOf = ({ extensions }: Language, path: string): string | undefined =>
  Object.entries(extensions).find(([extension]) => `.${extension}` === extname(path).toLowerCase())?.[1];

/** From a folder up to the workspace. */
const foldersUp = (folder: string, root: string): string[] =>
  folder === root || !isInside(root, folder) ? [root] : [folder, ...foldersUp(dirname(folder), root)];

export interface Installed {
  readonly server: Server;
  readonly path: string;
}

/** The project's own server comes before one on PATH. */
export function findServer({ servers }: Language, folder: string | null, ctx: Context): Installed | undefined {
  const root = ctx.place.workspace;
  const own = (root && folder ? foldersUp(folder, root) : []).flatMap((each) =>
    PROJECT_PROGRAMS.map((bin) => join(each, bin)),
  );
  const candidates = [
    ...own.flatMap((bin) => servers.map((server) => ({ server, path: join(bin, server.program) }))),
    ...servers.map((server) => ({ server, path: findProgram(server.program, ctx) ?? '' })),
  ];
  return candidates.find(({ server, path }) => existsSync(path) && server.fits?.(path, ctx) !== false);
}

/** The outermost folder of the project that a file is in, so that one server sees all of a monorepo. */
export function projectOf({ markers }: Language, file: string, root: string): string | undefined {
  if (!markers) return root;
  return foldersUp(dirname(file), root).findLast((folder) => markers.some((name) => existsSync(join(folder, name))));
}
