import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setup as buildSideParts, launcher } from '../../test/support/build.js';
import { startAgreeableModel } from './model.js';
import { execute } from './worktree.js';

const RUN_SECONDS = 600;
const ROLES = ['agent', 'plan', 'judge', 'fast'];

/** The result is the last event. A run that was cut short has none. */
function resultIn(stdout) {
  try {
    return JSON.parse(stdout.trim().split('\n').at(-1));
  } catch {
    return {};
  }
}

/** Has the real `heddle run` make one version of a commit. The verdict is "error" if there was nothing to judge. */
export async function replay({ data }, project, tree, { id, kind, version }) {
  const { patch, start, installed } = version;
  buildSideParts();
  await tree.installAt(id);
  tree.checkout(`${id}^`, start);
  if (installed) tree.protect(installed);
  await tree.forgetResults();

  const goal = tree.git(['log', '-1', '--format=%B', id]).trim();
  const model = await startAgreeableModel(patch, ROLES);
  const env = { ...tree.env, ...model.env, HEDDLE_HOME: join(data, 'homes', project.name) };
  // One commit's final tree is often the next one's original, and a kept result would flatter the time.
  if (kind === 'real') rmSync(join(env.HEDDLE_HOME, 'test-results'), { recursive: true, force: true });
  // A goal that starts with a dash would be read as a flag.
  const command = [process.execPath, launcher(), 'run', goal.replace(/^[-\s]+/, ''), '--json'];
  const { code, stdout, stderr, ended } = await execute(command, { cwd: tree.cwd, env, seconds: RUN_SECONDS });
  model.close();
  tree.checkout(`${id}^`);

  const { requests, applied, answered } = model.seen;
  const { verdict, receipt, stop } = resultIn(stdout);
  const row = { verdict, stop, code, requests, seconds: (ended - answered) / 1000, receipt };
  if (!applied || !stop) {
    const error = `${applied ? 'No result' : 'The patch was not applied'}: ${(stdout + stderr).slice(-500)}`;
    return { ...row, verdict: 'error', error };
  }
  // A person sees no verdict where there is none, which counts as unchecked.
  row.verdict ??= 'unchecked';
  if (kind !== 'real') return row;

  // Timed here, so that both times are taken under the same load, each with a rebuild.
  tree.git(['apply'], patch);
  await tree.forgetResults();
  return { ...row, suiteSeconds: (await tree.suite()).seconds };
}
