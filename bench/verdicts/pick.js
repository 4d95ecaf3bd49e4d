// The rule that picks commits. It looks only at git.
import { execFileSync } from 'node:child_process';
import { MANIFEST, partsOf } from './files.js';

const MAX_FILES = 10;
const MAX_LINES = 300;
const OTHER_WORK =
  /^\W*(refactor|style|docs?|tests?|ci|build|perf|types?|chore|revert|release|bump|merge|lint|v?\d+\.\d+)\b|^(add|more|update|fix|improve)\w* (\w+ )?tests?\b|\b(refactor\w*|clean(ed)? ?up|simplif\w+|renam\w+|reformat\w*|\w*fmt|clippy|lint\w*|typos?|optimi[sz]\w+|performance|faster|speed ?up|type (hints?|annotations?))\b/i;

export const git = (cwd, args, input) =>
  execFileSync('git', ['-c', 'core.quotePath=false', ...args], {
    cwd,
    input,
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
    stdio: 'pipe',
    env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' },
  });

export const linesOf = (text) => text.split('\n').filter(Boolean);

/** A file's text at a commit, or undefined where there is none. */
export const textAt = (cwd, commit, path) =>
  git(cwd, ['ls-tree', commit, '--', path]) ? git(cwd, ['show', `${commit}:${path}`]) : undefined;

/** Each file that a commit changes, with its source and its tests before and after. */
export function changesOf(cwd, language, id) {
  return linesOf(git(cwd, ['diff', '--name-only', '--no-renames', `${id}^`, id])).map((path) => {
    const [before, after] = [`${id}^`, id].map((commit) => partsOf(language, path, textAt(cwd, commit, path)));
    const [inSource, inTests] = ['source', 'tests'].map((part) => before[part].trim() !== after[part].trim());
    return { path, before, after, inSource, inTests };
  });
}

/** From the tip, newest first: the small commits that change source and tests, and announce no other kind of work. */
export function* candidates(cwd, { language, tip }) {
  for (const line of linesOf(git(cwd, ['log', '--no-merges', '--min-parents=1', '--format=%H %s', tip]))) {
    const [id, subject] = [line.slice(0, 40), line.slice(41)];
    if (OTHER_WORK.test(subject)) continue;
    const files = linesOf(git(cwd, ['diff', '--numstat', '--no-renames', `${id}^`, id])).map((row) => row.split('\t'));
    // A binary file has no count of lines, so its commit is left out.
    const size = files.reduce((sum, [added, removed]) => sum + Number(added) + Number(removed), 0);
    if (files.length > MAX_FILES || !(size <= MAX_LINES) || files.some(([, , path]) => MANIFEST.test(path))) continue;
    const changes = changesOf(cwd, language, id);
    if (changes.some(({ inSource }) => inSource) && changes.some(({ inTests }) => inTests)) yield id;
  }
}
