import { posix } from 'node:path';
import { isTable } from 'heddle/pack';
import picomatch from 'picomatch';
import { GLOB_OPTIONS, toPicomatch } from '../../lib/glob.ts';
import { parseJson } from '../../lib/json.ts';
import { plainSpelling } from '../../lib/spelling.ts';

/**
 * What a file is to the experiment.
 *
 * | Role | Is | Without the change | With the old tests |
 * |---|---|---|---|
 * | `source` | What the change is made of | As it was | As it is |
 * | `test` | Tests, their helpers and their data | As it is | As it was |
 * | `setup` | What chooses and runs the tests | As it is | As it was |
 * | `manifest` | What a compiler needs to find the dependencies | As it is | As it is |
 */
export type Role = 'source' | 'test' | 'setup' | 'manifest';

const CODE =
  /\.([cm]?[jt]sx?|vue|svelte|py|rb|php|pl|lua|r|jl|go|rs|java|kts?|scala|swift|c|cc|cpp|cxx|h|hpp|cs|m|mm|dart|exs?|erl|hs|ml|clj|zig|sh|bash|zsh|ps1)$/i;
const PROSE =
  /\.(md|markdown|rst|adoc|txt|docx?|pdf|png|jpe?g|gif|webp)$|(^|\/)(README|LICEN[CS]E|CHANGE(LOG|S)|AUTHORS|NOTICE)$/i;
const BY_PRODUCT =
  /\.(log|pid|tmp|pyc|tsbuildinfo)$|-(wal|shm|journal)$|(^|\/)(\.coverage|nohup\.out)$|^(coverage|htmlcov)\//i;
const INSTALLED = /(^|\/)(node_modules|site-packages|\.venv)\//;

/** A glob matches at any depth, unless it starts with "/". */
export function globMatcher(globs: readonly string[]): (path: string) => boolean {
  const anchored = globs.map((glob) => (glob.startsWith('/') ? glob.slice(1) : `**/${glob}`));
  const matches = picomatch(anchored.map(plainSpelling).map(toPicomatch), GLOB_OPTIONS);
  return (path) => matches(plainSpelling(path));
}

const matcherOf = (globs: string) => globMatcher(globs.split(/\s+/));

const isManifest = matcherOf(
  'Cargo.toml Cargo.lock go.mod go.sum go.work pom.xml build.gradle* settings.gradle* package-lock.json pnpm-lock.yaml yarn.lock uv.lock poetry.lock',
);
const isSetup = matcherOf(
  `package.json pyproject.toml setup.py setup.cfg Gemfile CMakeLists.txt Makefile makefile GNUmakefile justfile Rakefile
  conftest.py pytest.ini .pytest.ini pytest.toml tox.ini noxfile.py sitecustomize.py usercustomize.py *.pth /pytest.py /unittest.py
  tsconfig*.json .npmrc .mocharc* mocha.opts .taprc .c8rc* .nycrc* .babelrc* .eslintrc* biome.json*
  {jest,vitest,vite,playwright,eslint,ava,babel}.{config,setup,workspace}.* setupTests.*
  .cargo/config* .config/nextest.toml .mvn/** gradle.properties .ci/** .github/workflows/**`,
);
const isInTestFolder = matcherOf(
  'test/** tests/** test-d/** spec/** __tests__/** __mocks__/** __snapshots__/** __fixtures__/** testdata/** /testing/**',
);
const isNamedAsTest = matcherOf(
  '*.test.* *.test-d.* *.spec.* test_*.* *_test.* *_tests.* *_spec.* *Test.* *Tests.* test.* tests.*',
);

export const isCode = (path: string): boolean => CODE.test(path);

export const isProse = (path: string): boolean => PROSE.test(path);

export const isTest = (path: string): boolean => !isSetup(path) && (isInTestFolder(path) || isNamedAsTest(path));

/** A fixture may look like an installed package, and is none. */
export const isInstalled = (path: string): boolean =>
  INSTALLED.test(path) && !isInTestFolder(`${path.split(INSTALLED)[0]}/x`);

/** What running a program leaves behind is no part of a change. */
export const isByProduct = (path: string): boolean => BY_PRODUCT.test(path) && !isInTestFolder(path);

/**
 * A program at the start of a command, or the first file after an interpreter. One whose output is piped or captured is
 * what the check looks at, and does not decide it.
 */
const EXECUTED =
  /(?:^|[;&|\n]|(?<![$<])\()\s*(?:\w+=\S*\s+)*(?:(?:\S*\/)?(?:(?:ba|z|da)?sh|node|tsx|python[\d.]*|ruby|perl|php)\s+(?:-\S+\s+)*)?(?:"([^"]+)"|'([^']+)'|([^\s;&|()<>]+))(?!(?:[^;&|\n]|>&)*\|[^|])/g;

const programsIn = (command: string) =>
  Array.from(command.matchAll(EXECUTED), (match) => posix.normalize(match.slice(1).find(Boolean) ?? ''));

/** Gives the text of a file as it was before the change, or '' if there was none. */
type ReadOriginal = (path: string) => string;

function packageScriptsRunBy(command: string, read: ReadOriginal): string[] {
  const manifest = parseJson(read('package.json'));
  const scripts = isTable(manifest) && isTable(manifest.scripts) ? manifest.scripts : {};
  return [...command.matchAll(/\b(?:npm|pnpm|yarn|bun) +(?:-\S+ +|run +)*([\w:.-]+)/g)]
    .flatMap(([, name]) => ['pre', '', 'post'].map((prefix) => scripts[prefix + name]))
    .filter((script) => typeof script === 'string');
}

/** The recipes of the targets that a command names, and their prerequisites as a further command. */
function recipesRunBy(command: string, read: ReadOriginal): string[] {
  const targets = [...command.matchAll(/(?:\bmake|\$\(MAKE\)) ([^;&|\n]*)/g)].flatMap(
    ([, words = '']) => words.match(/\S+/g) ?? [],
  );
  const rules = (read('GNUmakefile') || read('Makefile') || read('makefile')).matchAll(
    /^([^\s:=#][^:=\n]*):(?!:?=)(.*)((?:\n\t.*)*)/gm,
  );
  return [...rules].flatMap(([, names = '', prerequisites, recipe = '']) =>
    names.split(' ').some((name) => targets.includes(name))
      ? [`make ${prerequisites}`, recipe.replace(/^\t[@+-]*/gm, '')]
      : [],
  );
}

/** What a test starts is what it tests, and so is what has its output put in a file. */
const shellScriptsRunBy = (command: string, read: ReadOriginal): string[] =>
  programsIn(command)
    .filter((path) => !isTest(path) && /\.(ba|z)?sh$|(^|\/)[^./]+$/.test(path))
    .map((path) => read(path).replace(/^.*(?<![2&>])>(?![>&]|\s*\/dev\/null).*$/gm, ''));

/** Whether some commands run a file as their script, directly or through other scripts, from the workspace or from a folder that they enter. */
function executedBy(commands: readonly string[], read: ReadOriginal): (path: string) => boolean {
  const reached = new Set(commands);
  for (const command of reached)
    for (const runBy of [packageScriptsRunBy, recipesRunBy, shellScriptsRunBy])
      for (const next of runBy(command, read)) reached.add(next);
  const words = [...reached].flatMap(programsIn);
  const fromOutside = words.filter((word) => /^(\/|\$|\.\.\/)/.test(word));
  return (path) =>
    words.some((word) => word === path || path.endsWith(`/${word}`)) ||
    fromOutside.some((word) => word.endsWith(`/${path}`));
}

/** `protect` is the user's setting. */
export function classifier(commands: readonly string[], read: ReadOriginal, protect: readonly string[]) {
  const [isExecuted, isProtected] = [executedBy(commands, read), globMatcher(protect)];
  return (path: string): Role => {
    if (isManifest(path) && !isProtected(path) && !isInTestFolder(path)) return 'manifest';
    if (isTest(path)) return 'test';
    if (isSetup(path) || isExecuted(path)) return 'setup';
    return isProtected(path) ? 'test' : 'source';
  };
}

const stemOf = (path: string) =>
  posix
    .basename(path)
    .replace(/\..*/, '')
    .replace(/^tests?_|[_-]?(tests?|spec)$/i, '')
    .toLowerCase();

/** The test files that are most likely to notice a change: those that changed, and those that are named after a changed file or lie beside it. */
export function nearestTests(changed: readonly string[], all: readonly string[]): string[] {
  const stems = new Set(changed.map(stemOf));
  const folders = new Set(changed.filter((path) => !isTest(path)).map(posix.dirname));
  const isNear = (path: string) =>
    changed.includes(path) || stems.has(stemOf(path)) || folders.has(posix.dirname(path));
  return all.filter((path) => isCode(path) && isTest(path) && isNear(path));
}
