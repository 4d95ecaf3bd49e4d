import { posix } from 'node:path';
import { parseJson } from '../../../lib/json.ts';
import { quote } from './hooks/source.ts';

export { testCommandIn } from './command-in-line.ts';

interface Files {
  readonly paths: readonly string[];
  read(path: string): string | undefined;
}

/** A folder's files. `above` is the workspace, if the folder is inside it. */
interface Project extends Files {
  has(path: string): boolean;
  readonly above?: Project;
}

const MAX_SUBFOLDERS = 8;
const MAX_TESTS_READ = 50;
const NOT_OWN = /(^|\/)(node_modules|vendor|third_party|site-packages|testdata|fixtures|\.[^/]+)\//;
const NOT_A_PROJECT = /^(examples?|samples?|demos?|docs?|templates?|bench(marks?)?|fuzz|tests?|dist|build|target)$/;
const MANIFEST =
  /^(package\.json|pyproject\.toml|setup\.(py|cfg)|requirements\.txt|pytest\.ini|go\.mod|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?|Makefile)$/;
const LOCK_FILES = { 'pnpm-lock.yaml': 'pnpm', 'yarn.lock': 'yarn', 'bun.lock': 'bun', 'bun.lockb': 'bun' };

const word = (text: string) => (/^\w[\w./-]*$/.test(text) ? text : quote(`./${text}`));
const manifestOf = (project?: Files): Record<string, unknown> => Object(parseJson(project?.read('package.json') ?? ''));

function packageManager(project: Project): string {
  const named = /^(npm|pnpm|yarn|bun)@/.exec(String(manifestOf(project).packageManager))?.[1];
  const locked = Object.entries(LOCK_FILES).find(([file]) => project.has(file))?.[1];
  return (
    named ?? locked ?? (project.above && !project.has('package-lock.json') ? packageManager(project.above) : 'npm')
  );
}

function javascript(project: Project): string | undefined {
  const script: unknown = Object(manifestOf(project).scripts).test;
  if (typeof script === 'string' && !/^\s*$|no test specified|^(echo [^;&|]*|true|exit \d)$/.test(script)) {
    const manager = packageManager(project);
    // `bun test` is Bun's own runner, and not the script.
    return manager === 'bun' ? 'bun run test' : `${manager} test`;
  }
  const tests = project.paths.filter((path) => /((^|\/)test(\/.*|-[^/]*)?|[._-]test)\.[cm]?js$/.test(path));
  const isOwn = (path: string) => !project.has(`${path.split('/')[0]}/package.json`);
  const usesNode = (path: string) => /['"]node:test['"]/.test(project.read(path) ?? '');
  return tests.filter(isOwn).slice(0, MAX_TESTS_READ).some(usesNode) ? 'node --test' : undefined;
}

function python(project: Project, inSubprojects: (path: string) => boolean): string | undefined {
  const tests = project.paths.filter(
    (path) => /(^|\/)(test_[^/]*|tests?|[^/]*_test)\.py$/.test(path) && !inSubprojects(path),
  );
  const settings = project.paths.filter((path) =>
    /^(pyproject\.toml|setup\.(cfg|py)|tox\.ini|Pipfile|[\w-]*requirements[\w/-]*\.(txt|in))$/.test(path),
  );
  const isConfigured =
    project.paths.some((path) => /^(\.?pytest\.(ini|toml)|(tests?\/)?conftest\.py)$/.test(path)) ||
    settings.some((path) => /\bpytest\b/.test(project.read(path) ?? ''));
  if (tests.length === 0 && !isConfigured) return undefined;

  const venvIn = (folder?: Project) =>
    ['.venv', 'venv'].find((name) => folder?.read(`${name}/pyvenv.cfg`) !== undefined);
  // Only the workspace's own environment is on the PATH.
  const nested = project.above && venvIn(project);
  const program = nested ? `${nested}/bin/python` : venvIn(project.above ?? project) ? 'python' : 'python3';
  if (isConfigured) return `${program} -m pytest`;
  if (/django/i.test(project.read('manage.py') ?? '')) return `${program} manage.py test`;
  const texts = tests.slice(0, MAX_TESTS_READ).map((path) => project.read(path) ?? '');
  if (texts.some((text) => /^(import pytest|from pytest|(async )?def test|class Test\w*:)/m.test(text)))
    return `${program} -m pytest`;
  if (!texts.some((text) => /\bunittest\b|TestCase\b/.test(text))) return undefined;

  const pattern = tests.some((path) => !posix.basename(path).startsWith('test')) ? ` -p '*test*.py'` : '';
  // Discovery enters only packages, so it must start in a folder of tests that is not one.
  const hidden = (path: string) => path.includes('/') && !project.has(`${path.split('/')[0]}/__init__.py`);
  const [first = ''] = tests.filter(hidden).sort((a, b) => a.split('/').length - b.split('/').length);
  const start = tests.every(hidden) ? ` -s ${word(posix.dirname(first))}` : '';
  return `${program} -m unittest${start || pattern ? ' discover' : ''}${start}${pattern}`;
}

const go = (project: Project) => (project.has('go.mod') ? 'go test ./...' : undefined);

function cargo(project: Project): string | undefined {
  const manifest = project.read('Cargo.toml');
  if (manifest === undefined) return undefined;
  return /^\[workspace[\].]/m.test(manifest) && !/^default-members\b/m.test(manifest)
    ? 'cargo test --workspace'
    : 'cargo test';
}

/**
 * A wrapper pins the version, but downloads it on first use. Whether that has happened cannot be told from the project's
 * files, so the command asks.
 */
function withWrapper(project: Project, wrapper: string, needs: string, program: string, args: string): string {
  if (!project.has(wrapper) || !project.has(needs)) return `${program} ${args}`;
  return `if ./${wrapper} --version >/dev/null 2>&1; then ./${wrapper} ${args}; else ${program} ${args}; fi`;
}

function jvm(project: Project): string | undefined {
  if (project.has('pom.xml'))
    return withWrapper(project, 'mvnw', '.mvn/wrapper/maven-wrapper.properties', 'mvn', '-B test');
  if (!project.paths.some((path) => /^(build|settings)\.gradle(\.kts)?$/.test(path))) return undefined;
  return withWrapper(project, 'gradlew', 'gradle/wrapper/gradle-wrapper.jar', 'gradle', 'test');
}

function make(project: Project): string[] {
  const text = project.read('GNUmakefile') ?? project.read('Makefile') ?? project.read('makefile') ?? '';
  const target = ['test', 'tests', 'check'].find((name) =>
    RegExp(`^(\\S+ +)*${name}( +\\S+)* *:(?!:?=)`, 'm').test(text.replace(/^(\.PHONY|#).*/gm, '')),
  );
  return target ? [`make ${target}`] : [];
}

function projectOf(files: Files, folder = '', above?: Project): Project {
  const all = new Set(files.paths.flatMap((path) => (path.startsWith(folder) ? path.slice(folder.length) : [])));
  return {
    paths: [...all].filter((path) => !NOT_OWN.test(path)),
    has: (path) => all.has(path),
    read: (path) => files.read(folder + path),
    ...(above && { above }),
  };
}

/** One entry for each kind of project. */
const commandsByKind = (project: Project, subfolders: readonly string[] = []) => [
  javascript(project),
  python(project, (path) => subfolders.some((folder) => path.startsWith(`${folder}/`))),
  go(project),
  cargo(project),
  jvm(project),
];

/** The project's own test commands, from its files alone: the workspace's, its first-level folders', and those of the projects that hold `changed` files. */
export function projectTestCommands(files: Files, changed: readonly string[] = []): string[] {
  const root = projectOf(files);
  const withManifest = root.paths.flatMap((path) => {
    const [folder = '', name = '', deeper] = path.split('/');
    return MANIFEST.test(name) && !deeper && !NOT_A_PROJECT.test(folder) ? folder : [];
  });
  const projects = root.paths
    .filter((path) => MANIFEST.test(posix.basename(path)) && !path.split('/').some((name) => NOT_A_PROJECT.test(name)))
    .map(posix.dirname)
    .sort((a, b) => b.length - a.length);
  const touched = changed.flatMap((path) => projects.find((folder) => path.startsWith(`${folder}/`)) ?? []);
  const subfolders = [...new Set([...touched, ...[...new Set(withManifest)].sort().slice(0, MAX_SUBFOLDERS)])].sort();
  const own = commandsByKind(root, root.has('pyproject.toml') || root.has('setup.py') ? [] : subfolders);
  const inside = (find: (project: Project) => (string | undefined)[]) =>
    subfolders.flatMap((folder) =>
      find(projectOf(files, `${folder}/`, root)).map((command) => command && `cd ${word(folder)} && ${command}`),
    );
  // The workspace's command is taken to cover the folders of its own kind, but Go's never enters another module.
  const others = inside((project) =>
    commandsByKind(project).filter((command, kind) => !own[kind] || command === go(project)),
  );
  const choices = [[...own, ...others], make(root), inside(make)].map((each) => each.filter((it) => it !== undefined));
  return choices.find((commands) => commands.length > 0) ?? [];
}

/** A package manager may be missing, or want a version of itself from the network. npm can run the same script. */
export function otherWaysToRun(command: string): string[] {
  const withNpm = command.replace(/\b(pnpm|yarn|bun run) test$/, 'npm test');
  return withNpm === command ? [] : [withNpm];
}

const KINDS = [
  /python|pytest/,
  /\b(npm|pnpm|yarn|bun|npx|node|jest|vitest|mocha)\b/,
  /\bgo test/,
  /\bcargo\b/,
  /mvn|gradle/,
];

/** Whether two commands test the same kind of project in the same folder. */
export function isSameKind(a: string, b: string): boolean {
  const folderOf = (command: string) => /^cd (\S+)/.exec(command)?.[1];
  return folderOf(a) === folderOf(b) && KINDS.some((kind) => kind.test(a) && kind.test(b));
}
