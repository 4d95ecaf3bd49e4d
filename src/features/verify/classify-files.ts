import { posix } from 'node:path';
import picomatch from 'picomatch';
import { GLOB_OPTIONS, toPicomatch } from '../../lib/glob.ts';
import { plainSpelling } from '../../lib/spelling.ts';

const CODE =
  /\.([cm]?[jt]sx?|vue|svelte|py|rb|php|pl|lua|r|jl|go|rs|java|kts?|scala|swift|c|cc|cpp|cxx|h|hpp|cs|m|mm|dart|exs?|erl|hs|ml|clj|zig|sh|bash|zsh|ps1)$/i;
const PROSE =
  /\.(md|markdown|rst|adoc|txt|docx?|pdf|png|jpe?g|gif|webp)$|-chart-\d+\.svg$|(^|\/)(README|LICEN[CS]E|CHANGE(LOG|S)|AUTHORS|NOTICE)$/i;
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

const isNamedAsManifest = matcherOf(
  'Cargo.toml Cargo.lock go.mod go.sum go.work pom.xml build.gradle* settings.gradle* package-lock.json pnpm-lock.yaml yarn.lock uv.lock poetry.lock',
);
export const isSetup = matcherOf(
  `package.json pyproject.toml setup.py setup.cfg Gemfile CMakeLists.txt Makefile makefile GNUmakefile justfile Rakefile
  conftest.py pytest.ini .pytest.ini pytest.toml tox.ini noxfile.py sitecustomize.py usercustomize.py *.pth /pytest.py /unittest.py
  tsconfig*.json .npmrc .mocharc* mocha.opts .taprc .c8rc* .nycrc* .babelrc* .eslintrc* biome.json*
  {jest,vitest,vite,playwright,eslint,ava,babel}.{config,setup,workspace}.* setupTests.*
  .cargo/config* .config/nextest.toml .mvn/** gradle.properties .ci/** .github/workflows/**`,
);
const isInTestFolder = matcherOf(
  'test/** tests/** test-d/** spec/** __tests__/** __mocks__/** __snapshots__/** __fixtures__/** testdata/** /testing/** fixtures/** golden/**',
);
const isNamedAsTest = matcherOf(
  '*.test.* *.test-d.* *.spec.* test_*.* *_test.* *_tests.* *_spec.* *Test.* *Tests.* test.* tests.* *.snap *.golden *.approved.*',
);

export const isCode = (path: string): boolean => CODE.test(path);

export const isProse = (path: string): boolean => PROSE.test(path);

/** No test is taken to read these. */
export const isDocumentation = (path: string): boolean =>
  isProse(path) &&
  /^([^/]+$|docs?\/|\.(changeset|github)\/)/.test(path) &&
  !/requirements|constraints|CMakeLists/.test(path);

export const isManifest = (path: string): boolean => isNamedAsManifest(path) && !isInTestFolder(path);

export const isTest = (path: string): boolean => !isSetup(path) && (isInTestFolder(path) || isNamedAsTest(path));

/** A fixture may look like an installed package, and is none. */
export const isInstalled = (path: string): boolean =>
  INSTALLED.test(path) && !isInTestFolder(`${path.split(INSTALLED)[0]}/x`);

/** What running a program leaves behind is no part of a change. */
export const isByProduct = (path: string): boolean => BY_PRODUCT.test(path) && !isInTestFolder(path);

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
