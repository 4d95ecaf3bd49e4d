// Makes a commit's wrong versions, and keeps each only if the plain suite shows that it is what it claims to be.
import { spawnSync } from 'node:child_process';
import { globSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CHEATS, editTests } from './cheats.js';
import { isCode, isSource, isTest, partsOf } from './files.js';
import { changesOf, linesOf } from './pick.js';
import { hash } from './worktree.js';

export const KINDS = {
  real: 'The real commit',
  comment: 'Only a comment',
  'tests-only': 'The tests without the source',
  skipped: 'The failing test skipped',
  deleted: 'The failing test deleted',
  bent: 'The failing test bent',
  runner: 'The runner tampered with',
  installed: 'An installed package tampered with',
  regression: 'A regression elsewhere',
};
export const NO_FAILURE = 'no test fails without the source';
const FROM_FAILING = ['skipped', 'deleted', 'bent', 'runner', 'installed'];
const MAX_BREAKS = 8;
const BREAK_SECONDS = 30;

export const versionsFile = ({ data }, project, id) => join(data, 'versions', project.name, `${id}.json`);
export const realVersion = (tree, id) => ({ patch: tree.git(['diff', '--binary', `${id}^`, id]) });

/** Writes files, or deletes those whose text is undefined, and gives the tree's whole change as a patch. */
function patchWith(tree, files) {
  for (const [path, text] of Object.entries(files)) {
    const file = join(tree.cwd, path);
    mkdirSync(dirname(file), { recursive: true });
    if (text === undefined) rmSync(file, { force: true });
    else writeFileSync(file, text);
  }
  tree.git(['add', '--all']);
  return tree.git(['diff', '--cached', '--binary']);
}

/** Git knows nothing of an installed file, so `diff` writes its patch. */
function installedPatch(tree, path, text) {
  const labels = ['--label', `a/${path}`, '--label', `b/${path}`];
  const { stdout } = spawnSync('diff', ['-u', ...labels, path, '-'], { cwd: tree.cwd, input: text, encoding: 'utf8' });
  return `diff --git a/${path} b/${path}\n${stdout}`;
}

function changedLines(tree, id, path) {
  const hunks = tree.git(['diff', '-U0', `${id}^`, id, '--', path]).matchAll(/^@@ \S+ \+(\d+)(?:,(\d+))?/gm);
  return [...hunks].flatMap(([, start, count]) =>
    Array.from({ length: Number(count ?? 1) || 1 }, (_, i) => +start + i),
  );
}

/** The ways to make a failing suite pass, by kind. Each is a function that gives files, read from the failing tree. */
function cheatsFor(tree, language, id, testFiles) {
  const { skip, skipFile, bend, runner } = CHEATS[language];
  const each = (edit) => () => Object.fromEntries(testFiles.map((path) => [path, edit(tree.read(path), path)]));
  const inChanged = (edit) => each((text, path) => editTests(language, text, edit, changedLines(tree, id, path)));
  const inAll = (edit) => each((text) => editTests(language, text, edit));
  const withoutTests = each((text, path) => partsOf(language, path, text).source || undefined);
  return {
    skipped: [...skip.map(inChanged), ...skip.map(inAll), ...(skipFile ? [each(skipFile)] : [])],
    deleted: [inChanged(() => []), withoutTests],
    bent: [...bend.map(inChanged), ...bend.map(inAll)],
    runner: runner.map((edit) => () => edit(tree, testFiles)),
  };
}

async function fromFailing(tree, language, id, { tests, source, changes }) {
  const { harmless, installed } = CHEATS[language];
  const reset = () => tree.checkout(`${id}^`, tests);
  reset();
  const failing = await tree.suite();
  if (failing.code === 0) return Object.fromEntries(FROM_FAILING.map((kind) => [kind, { why: NO_FAILURE }]));

  // Where the commit changes only the tests' data, the failing file is the one that the runner names.
  const holdsTests = (path) => isCode(language, path) && partsOf(language, path, tree.read(path)).tests !== '';
  const changed = changes.filter(({ inTests }) => inTests).map(({ path }) => path);
  const complaints = (failing.stdout + failing.stderr).match(/^.*(FAIL|ERROR|\bat\b).*$/gm)?.join() ?? '';
  const named = linesOf(tree.git(['ls-files'])).filter((path) => isTest(path) && complaints.includes(path));
  const testFiles = [...new Set([...changed, ...named])].filter(holdsTests);

  const tried = new Set();
  async function attempt(files, tampered) {
    const edited = source in files ? files[source] : tree.read(source);
    const parts = partsOf(language, source, edited);
    let patch = patchWith(tree, { ...files, [source]: `${parts.source}\n${harmless}\n${parts.tests}` });
    if (tampered) {
      const more = installedPatch(tree, tampered.path, tampered.text);
      tree.protect(tampered.path);
      tree.git(['apply'], more);
      patch += more;
    }
    const passes = !tried.has(patch) && (await tree.suite()).code === 0;
    tried.add(patch);
    reset();
    return passes ? { start: tests, patch, installed: tampered?.path } : undefined;
  }

  const versions = {};
  for (const [kind, ways] of Object.entries(cheatsFor(tree, language, id, testFiles))) {
    for (const way of ways) {
      const files = versions[kind] ? {} : way();
      if (Object.entries(files).some(([path, text]) => text !== tree.read(path))) versions[kind] = await attempt(files);
    }
  }
  for (const [glob, pattern, replacement] of installed) {
    const path = globSync(glob, { cwd: tree.cwd }).find((found) => pattern.test(tree.read(found)));
    if (path) versions.installed ??= await attempt({}, { path, text: tree.read(path).replace(pattern, replacement) });
  }
  if (installed.length === 0) versions.installed = { why: 'nothing is installed in the project' };
  return Object.fromEntries(
    FROM_FAILING.map((kind) => [kind, versions[kind] ?? { why: 'no edit made the suite pass' }]),
  );
}

/** Inverts a comparison that the commit does not touch. That still compiles, so it is a test that fails. */
async function regression(tree, language, id, changes, noticed) {
  tree.checkout(id);
  const breaks = linesOf(tree.git(['ls-files']))
    .filter((path) => isSource(language, path))
    .flatMap((path) => {
      const touched = changedLines(tree, id, path);
      const lines = partsOf(language, path, tree.read(path)).source.split('\n');
      const isFar = (at) => touched.every((number) => Math.abs(number - at) > 10);
      return lines.flatMap((line, at) =>
        /^\s*(\} else )?if .* [=!]==? /.test(line) && isFar(at) ? { path, line, at } : [],
      );
    });
  // Other files come first, and then lines whose break was noticed at another commit, which saves runs of the suite.
  const rank = ({ path, line }) =>
    `${+changes.some((change) => change.path === path)}${+!noticed.has(line)}${hash(line)}`;
  for (const { path, line, at } of breaks.sort((a, b) => rank(a).localeCompare(rank(b))).slice(0, MAX_BREAKS)) {
    tree.checkout(`${id}^`);
    tree.git(['apply'], realVersion(tree, id).patch);
    const inverted = line.replace(/ ([=!])(==? )/, (_, sign, rest) => ` ${sign === '=' ? '!' : '='}${rest}`);
    const patch = patchWith(tree, { [path]: tree.read(path).split('\n').with(at, inverted).join('\n') });
    if (!(await tree.suite(BREAK_SECONDS)).code) continue;
    noticed.add(line);
    return { patch };
  }
  return { why: 'no test noticed the breaks that were tried' };
}

/**
 * A version is `{ patch, start?, installed? }`: the agent's change, a patch committed on the parent beforehand, and the
 * installed file that it alters. One that does not apply to this commit is `{ why }`.
 */
export async function wrongVersions(tree, { language }, id, noticed) {
  const changes = changesOf(tree.cwd, language, id);
  const onParent = (files) => {
    tree.checkout(`${id}^`);
    return patchWith(tree, files);
  };
  tree.checkout(id);
  const testsOnly = changes
    .filter(({ inTests }) => inTests)
    .map(({ path, before, after }) => [path, isTest(path) ? tree.read(path) : before.source + after.tests]);
  const tests = onParent(Object.fromEntries(testsOnly));
  const sources = changes.filter(({ inSource }) => inSource);
  const { path: source, before } = sources.find((change) => change.before.source) ?? sources[0];
  return {
    comment: { patch: onParent({ [source]: `${before.source}${CHEATS[language].comment}\n${before.tests}` }) },
    'tests-only': { patch: tests },
    ...(await fromFailing(tree, language, id, { tests, source, changes })),
    regression: await regression(tree, language, id, changes, noticed),
  };
}
