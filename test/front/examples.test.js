// The examples that run "heddle verify", each as its host would run it.
import { cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { parse } from 'yaml';
import { launcher } from '../support/build.js';
import { CALCULATOR, FIX, NEGATE_TEST } from '../support/projects.js';
import { commit, git } from '../support/repository.js';
import { put, requiresSandbox, root, start, world } from '../support/world.js';

beforeEach(requiresSandbox);

const example = (path) => readFileSync(join(root, 'examples', path), 'utf8');

/** A world with a shell that has Heddle on its PATH, and no model. */
async function withShell() {
  const w = await world();
  const bin = join(w.folder, 'bin');
  mkdirSync(bin);
  symlinkSync(launcher(), join(bin, 'heddle'));
  const env = { ...w.env, HEDDLE_MODEL: '', HEDDLE_BASE_URL: '', PATH: [bin, w.env.PATH].join(delimiter) };
  const bash = (script, { cwd = w.workspace, input, ...more }) =>
    start('bash', ['-ec', script], { cwd, input, env: { ...env, ...more } }).done;
  return Object.assign(w, { bash });
}

test("the CI job puts a pull request's receipt in the summary, and fails for a rejection", async () => {
  const w = await withShell();
  git(w.workspace, ['update-ref', 'refs/remotes/origin/main', commit(w.workspace, CALCULATOR)]);
  const { run } = parse(example('ci/verify.yml')).jobs.verify.steps.at(-1);
  const summary = join(w.folder, 'summary.md');
  const push = async (files) => {
    commit(w.workspace, files);
    put(summary, '');
    const { code, stdout } = await w.bash(run, { GITHUB_BASE_REF: 'main', GITHUB_STEP_SUMMARY: summary });
    return [code, stdout, readFileSync(summary, 'utf8')];
  };
  expect(await push(NEGATE_TEST)).toEqual([5, '', expect.stringMatching(/^### ✗ Rejected.*negate/s)]);
  expect(await push(FIX)).toEqual([0, '', expect.stringMatching(/^### ✓ Verified/)]);
});

test.for([
  ['Claude Code', 'claude-settings.json', '.claude'],
  ['Codex', 'codex-hooks.json', '.codex'],
])('the stop hook for %s sends a rejection back once, and nothing else', async ([, settings, folder]) => {
  const w = await withShell();
  cpSync(join(root, 'examples/stop-hook/heddle-verify.mjs'), join(w.workspace, folder, 'hooks/heddle-verify.mjs'));
  commit(w.workspace, CALCULATOR);
  const [{ command }] = JSON.parse(example(`stop-hook/${settings}`)).hooks.Stop[0].hooks;
  const cwd = join(w.workspace, 'tests');
  const stop = async (isActive, flags = '') => {
    const input = JSON.stringify({ session_id: 's', hook_event_name: 'Stop', cwd, stop_hook_active: isActive });
    const env = folder === '.claude' && { CLAUDE_PROJECT_DIR: w.workspace };
    const { code, stdout, stderr } = await w.bash(`${command} ${flags}`, { cwd, input, ...env });
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout);
  };
  const tells = (pattern) => ({ systemMessage: expect.stringMatching(pattern) });

  expect(await stop(false)).toEqual({});
  put(join(w.workspace, 'tests/negate.sh'), NEGATE_TEST['tests/negate.sh']);
  expect(await stop(false)).toEqual({ decision: 'block', reason: expect.stringMatching(/Rejected.*Broken.*negate/s) });
  expect(await stop(true)).toEqual(tells(/^Heddle: rejected/));
  expect(await stop(false, '--base nowhere')).toEqual(tells(/no verdict: There is no commit or branch "nowhere"/));
  put(join(w.workspace, 'lib.sh'), FIX['lib.sh']);
  expect(await stop(false)).toEqual(tells(/^Heddle: verified/));
});
