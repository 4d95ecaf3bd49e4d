// Replays real commits, and wrong versions of them, through `heddle run` with models that approve everything.
//   node bench/verdicts.js prepare|run|report --clones FOLDER --data FOLDER [--list FILE] [--results FILE]
//     [--half tuning|aside] [--projects A,B] [--kinds real,comment] [--limit COMMITS_EACH] [--jobs 2]
// The list, by default verdicts/commits.json, is an array of { name, address, language, half, tip, wanted }. For a
// project with dependencies, setup.json in the data folder gives your command that installs them, under its name.
// `prepare` adds `commits` and `excluded` to each project by the rule in
// verdicts/pick.js, and makes the wrong versions. `prepare` and `run` go on from where they were stopped.
// The half that is kept aside is run only with `--half aside`.
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { linesOf } from './verdicts/pick.js';
import { replay } from './verdicts/replay.js';
import { report } from './verdicts/report.js';
import { selectCommits } from './verdicts/select.js';
import { KINDS, realVersion, versionsFile, wrongVersions } from './verdicts/versions.js';
import { readJson, withWorktree, writeJson } from './verdicts/worktree.js';

const HALVES = { tuning: 'Projects used while tuning', aside: 'Projects kept aside' };
const FLAGS = ['clones', 'data', 'list', 'results', 'half', 'projects', 'kinds', 'limit', 'jobs'];

function fail(message) {
  console.error(message);
  process.exit(2);
}

function chosen(text, choices) {
  const unknown = text?.split(',').find((name) => !choices.includes(name));
  if (unknown !== undefined) fail(`There is no "${unknown}". The choices are: ${choices.join(', ')}.`);
  return text?.split(',') ?? choices;
}

const options = Object.fromEntries(FLAGS.map((flag) => [flag, { type: 'string' }]));
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const [step] = chosen(positionals[0] ?? '', ['prepare', 'run', 'report']);
if (!values.data) fail('Name a folder for work trees, patches and results with --data.');
const folders = { data: resolve(values.data), clones: resolve(values.clones ?? join(values.data, 'clones')) };
const listFile = values.list ?? join(import.meta.dirname, 'verdicts/commits.json');
const resultsFile = values.results ?? join(folders.data, 'results.jsonl');
const list = readJson(listFile) ?? fail(`There is no list of projects at ${listFile}. Name one with --list.`);
const halves = chosen(values.half ?? (step === 'run' ? 'tuning' : undefined), Object.keys(HALVES));
const names = chosen(
  values.projects,
  list.map(({ name }) => name),
);
const kinds = chosen(values.kinds, Object.keys(KINDS));
const projects = list.filter(({ name, half }) => names.includes(name) && halves.includes(half));
const [limit, jobs] = [values.limit ?? Infinity, values.jobs ?? 1].map(Number);
if (!(limit >= 1 && jobs >= 1)) fail('--limit and --jobs take a number of 1 or more.');

const missing = projects.filter(({ name }) => step !== 'report' && !existsSync(join(folders.clones, name)));
if (missing.length > 0)
  fail(
    `Clone these first:\n${missing.map(({ name, address }) => `git clone ${address} ${join(folders.clones, name)}`).join('\n')}`,
  );

/** The commits in an order that keeps every project's share even, wherever the work is stopped. */
const commits = () =>
  projects
    .flatMap((project) =>
      (project.commits ?? []).slice(0, limit).map((id, at, all) => ({ project, id, place: at / all.length })),
    )
    .sort((a, b) => a.place - b.place);

/** Every version of every commit, the real ones first. */
function cases() {
  const wrong = commits().flatMap(({ project, id }) => {
    const versions = readJson(versionsFile(folders, project, id));
    return kinds.filter((kind) => kind !== 'real').map((kind) => ({ project, id, kind, version: versions?.[kind] }));
  });
  return [...(kinds.includes('real') ? commits().map((commit) => ({ ...commit, kind: 'real' })) : []), ...wrong];
}

const keyOf = ({ id, kind }) => `${id} ${kind}`;
/** The last result of each case. */
function results() {
  const rows = existsSync(resultsFile)
    ? linesOf(readFileSync(resultsFile, 'utf8')).map((line) => JSON.parse(line))
    : [];
  return new Map(rows.map((row) => [keyOf(row), row]));
}

/** Does the tasks in order, several at once, but never two in one project's work tree. */
async function inParallel(tasks, work) {
  const busy = new Set();
  const nextFree = () => tasks.findIndex(({ project }) => !busy.has(project));
  async function worker() {
    for (let at = nextFree(); at >= 0; at = nextFree()) {
      const [task] = tasks.splice(at, 1);
      busy.add(task.project);
      await withWorktree(folders, task.project, (tree) => work(task, tree));
      busy.delete(task.project);
    }
  }
  await Promise.all(Array.from({ length: jobs }, worker));
}

if (step === 'prepare') {
  const save = () => writeJson(listFile, list);
  await inParallel(
    projects.map((project) => ({ project })),
    ({ project }, tree) => selectCommits(folders, project, tree, save),
  );
  const noticed = new Set();
  const unprepared = commits().filter(({ project, id }) => !existsSync(versionsFile(folders, project, id)));
  // The half that is kept aside is needed last.
  unprepared.sort((a, b) => (a.project.half === 'aside') - (b.project.half === 'aside'));
  await inParallel(unprepared, async ({ project, id }, tree) => {
    await tree.installAt(id);
    const versions = await wrongVersions(tree, project, id, noticed);
    writeJson(versionsFile(folders, project, id), versions);
    const lacking = Object.entries(versions).flatMap(([kind, { why }]) => (why ? `${kind}: ${why}` : []));
    console.log(project.name, id.slice(0, 8), 'prepared.', lacking.join('; '));
  });
}

if (step === 'run') {
  const done = results();
  const open = cases().filter((one) => (done.get(keyOf(one))?.verdict ?? 'error') === 'error');
  const unprepared = open.filter(({ kind, version }) => kind !== 'real' && !version);
  if (unprepared.length > 0)
    console.error(`${unprepared.length} wrong versions are left out until "prepare" has made them.`);
  const ready = open.filter(({ kind, version }) => kind === 'real' || version?.patch);
  await inParallel(ready, async ({ project, id, kind, version }, tree) => {
    const row = await replay(folders, project, tree, { id, kind, version: version ?? realVersion(tree, id) });
    appendFileSync(resultsFile, `${JSON.stringify({ project: project.name, id, kind, ...row })}\n`);
    console.log(project.name, id.slice(0, 8), kind, row.verdict, row.error ?? `(${row.seconds.toFixed(1)} s)`);
  });
}

if (step === 'report') {
  const done = results();
  for (const half of halves) {
    const own = cases().filter(({ project }) => project.half === half);
    const rows = own.flatMap((one) => done.get(keyOf(one)) ?? []);
    console.log(
      report(
        HALVES[half],
        projects.filter((project) => project.half === half),
        own,
        rows,
      ),
    );
  }
}
