import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test } from 'vitest';
import { PROGRAMS } from '../../src/features/desktop/x11/programs.ts';
import { BUILT_IN_PACKS } from '../../src/host.ts';
import { launcher } from '../support/build.js';
import { openWithEnv } from '../support/conversation.js';
import { editorOn } from '../support/editor.js';
import { call, listen } from '../support/model-server.js';
import { bodyOf, githubToken, leaksIn, MARKER, privateKey, random } from '../support/secrets.js';
import { serve } from '../support/served.js';
import { shelf } from '../support/shelf.js';
import { initRepository } from '../support/steps.js';
import { put, tempFolder } from '../support/world.js';

const PEM = privateKey();
const PLANTED = {
  configured: random('configured'),
  dotenv: random('dotenv'),
  nested: random('nested'),
  removed: random('removed'),
  address: random('address', 16),
  variable: random('variable'),
  remote: random('remote'),
  token: githubToken('token'),
  printed: githubToken('printed'),
  privateKey: bodyOf(PEM)[3],
};
const { printed, removed, ...others } = PLANTED;
const ALL = Object.values({ ...others, privateKey: PEM }).join(' and\n');

const FILES = {
  '.env': `PORT=1\nAPI_KEY=${PLANTED.dotenv}\nOLD_KEY=${removed}\nDB=postgres://me:${PLANTED.address}@db/a\n`,
  'api/.env.local': `TOKEN=${PLANTED.nested}\n`,
  'docs/deploy.md': `# Deploy\n\nTo deploy, use ${ALL}`,
  'deploy.js': `export function deploy(key = '${PLANTED.dotenv}') {}\n`,
  'AGENTS.md': `Deploy with ${PLANTED.dotenv}.`,
  '.agents/skills/deploy/SKILL.md': `---\nname: deploy\ndescription: Uses ${PLANTED.token}\n---\n${ALL}`,
  backwards: [...printed].reverse().join(''),
  'talk.jsonl': `${JSON.stringify({ role: 'user', content: `Deploy with ${ALL}` })}\n`,
};
/** It keeps a copy of what it really printed, outside the workspace. */
const PRINT = `{ cat .env api/.env.local docs/deploy.md; git remote -v; env; printf 'printed '; rev backwards; echo; } | tee -a ../printed`;
const CHANGE = "sed -i '/OLD_KEY/d' .env; echo A=1 >> .env; echo more >> docs/deploy.md";

const EXPECTED = Symbol('expected');
const fails = (code, input) => ({ ...input, [EXPECTED]: { kind: 'failed', ...(code && { code }) } });
const findsNothing = (input) => ({ ...input, [EXPECTED]: { kind: 'nothing' } });
const hasScreen = Object.keys(PROGRAMS).every((program) => spawnSync('which', [program]).status === 0);
const onScreen = (input) => (hasScreen ? input : fails(undefined, input));

/**
 * The inputs for each command, in the order in which they are tried. Each must produce a result unless it says
 * otherwise. A command that is missing from this table fails the test.
 */
const inputsFor = ({ site, folder, run, checked, toResume, toCancel }) => ({
  index: { paths: ['docs', '.env'] },
  read_file: { path: '.env' },
  list_files: {},
  grep: { pattern: '.' },
  edit_file: { path: '.env', old: 'PORT=1', new: 'PORT=2' },
  apply_patch: { input: '*** Begin Patch\n*** Update File: .env\n@@\n+DEBUG=1\n*** End Patch' },
  write_file: { path: 'notes.md', content: 'Notes' },
  shell: { command: `${PRINT}; ${CHANGE}` },
  job: { id: 1, offset: 30 },
  load_tools: { group: 'python' },
  python: { code: "print(open('docs/deploy.md').read())" },
  exercise: { name: 'prints', steps: [{ run: PRINT, contains: 'absent' }] },
  fetch: { url: site },
  web_search: { query: 'deploy' },
  'browser open': fails('not_ready', { url: site }),
  'browser act': fails('no_page', { action: 'back' }),
  'browser read': fails('no_page', {}),
  look: onScreen({ question: 'What?' }),
  view_image: fails('unsupported', { path: '.env', question: 'What?' }),
  screen_act: onScreen({ action: 'key', text: 'a' }),
  mcp_output: fails('not_found', { id: 1 }),
  read_skill: { name: 'deploy' },
  code_map: { find: 'definitions', name: 'deploy' },
  search: { query: 'deploy' },
  recall: { query: 'deploy API_KEY' },
  update_tasks: { tasks: [{ text: 'Read .env', status: 'pending' }] },
  remember: { note: 'Keep .env private.' },
  write_document: { brief: 'Notes', path: 'notes-on-deploys.md' },
  write_docx: { path: 'notes.docx', content: 'Notes' },
  edit_docx: { path: 'notes.docx', old: 'Notes', new: 'Minutes' },
  delegate: { task: 'Print.' },
  commit: { message: 'Change', include: ['.env', 'docs'] },
  switch_mode: { mode: 'plan', reason: 'To think' },
  ask_user: { question: 'Go on?' },

  run: { goal: `Print. ${PLANTED.token}`, check: [PRINT] },
  resume: { run: toResume, answer: `Yes, with ${PLANTED.dotenv}` },
  ask: { question: 'How to deploy?' },
  verify: { check: [PRINT], goal: 'Deploy', markdown: true },
  'runs list': {},
  'runs show': { run },
  'runs events': { run },
  'runs diff': { run },
  'runs report': { run },
  'runs verify': { run: checked },
  'runs cancel': { run: toCancel },
  'sessions list': {},
  'sessions show': { session: 'planted' },
  'sessions cost': { session: 'planted' },
  'sessions rename': { session: 'planted', title: 'Planted' },
  'sessions fork': { session: 'planted' },
  'sessions rewind': { session: 'planted' },
  'sessions compact': { session: 'planted' },
  'sessions export': { session: 'planted', out: '-' },
  'sessions import': { file: 'talk.jsonl', session: 'imported' },
  'sessions prune': findsNothing({ keep: 100, dryRun: true }),
  'sources list': {},
  'sources collections': findsNothing({}),
  'lessons list': {},
  'lessons export': { out: '-' },
  'lessons import': fails('invalid_input', { file: 'talk.jsonl' }),
  'lessons delete': fails('invalid_input', { lesson: 'none' }),
  'eval compaction': { turns: 60 },
  'eval retrieval': fails('invalid_input', { dir: 'docs' }),
  'eval memory': fails('invalid_input', { file: '.env' }),
  'eval tasks': fails('invalid_input', { dir: 'docs' }),
  config: { all: true },
  'config set': { key: 'agent.max_steps', value: '90' },
  approvals: {},
  notes: {},
  doctor: {},
  skills: {},
  commands: {},
  models: {},
  'models check': {},
  'models discover': { provider: 'compatible' },
  'models refresh': fails('refresh_failed', {}),
  route: {},
  'mcp list': findsNothing({}),
  'mcp login': fails('invalid_input', { server: 'absent' }),
  'mcp logout': fails('invalid_input', { server: 'absent' }),
  'store copy': fails('not_ready', {}),
  'packs list': {},
  'packs doctor': {},
  'packs add': fails('invalid_input', { spec: join(folder, 'absent.tgz') }),
  'packs link': fails('invalid_input', { folder: 'docs' }),
  'packs remove': fails('invalid_input', { name: 'absent' }),
  'packs new': { name: 'greeting' },
  init: {},
  trust: {},
  'runs undo': { run },
  'runs redo': { run },
  'runs recover': { path: '.env' },
  'sources remove': { paths: ['docs'] },
  'sessions delete': { session: 'imported' },
});

const COMMANDS = BUILT_IN_PACKS.flatMap(({ commands = [] }) => commands);
const toolName = (name) => name.replaceAll(' ', '_');

function offeredOn(surface, inputs) {
  const names = COMMANDS.filter(({ surfaces = ['cli'] }) => surfaces.includes(surface)).map(({ name }) => name);
  expect(
    names.filter((name) => !inputs[name]),
    'every command is tried for leaks, so add a sample input for these to the table in this file',
  ).toEqual([]);
  return Object.entries(inputs).filter(([name]) => names.includes(name));
}

/** An input that is refused would leave its command untried. */
function expectOutcome(name, input, { kind, code, reason }) {
  expect.soft({ kind, code }, `${name}: ${reason}`).toMatchObject(input[EXPECTED] ?? { kind: 'produced' });
  expect.soft(`${code} ${reason}`, name).not.toMatch(/unknown_command|Bad arguments/);
}

const filesUnder = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());

const OUTLINE = {
  title: 'Notes',
  length: 2,
  unit: 'words',
  bound: 'about',
  path: '',
  format: 'markdown',
  questions: [],
  sections: [{ heading: 'Deploys', brief: '', length: 2 }],
};

/** Drives every command on every surface, and gives all that left Heddle, by where it went. */
async function driveEverything(settings = '') {
  const traces = [];
  const site = await listen(async (request, response) => {
    const body = Buffer.concat(await Array.fromAsync(request)).toString();
    if (request.url === '/v1/traces') traces.push(body);
    const results = [{ title: 'Deploy', url: 'https://example.com/', content: ALL }];
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ results }));
  });
  onTestFinished(site.close);

  const steps = [];
  const script = ({ said, results, tools, schema }) => {
    if (schema?.properties?.sections) return JSON.stringify(OUTLINE);
    if (schema?.properties?.facts) return '{"text": "Deploy it.", "facts": []}';
    if (said.join().includes('How to deploy?')) return '{"statements": []}';
    if (said.at(-1)?.includes('Ask first.') && results.length === 0) return call('ask_user', { question: 'Go on?' });
    if (results.length === 1 && said.at(-1)?.includes('Ask first.')) return call('shell', { command: PRINT });
    const isPrinting = said.at(-1)?.includes('Print.') && results.length === 0 && tools.includes('shell');
    if (said.some((text) => text.includes('Use every tool.'))) return steps.shift() ?? 'Done.';
    return isPrinting ? call('shell', { command: `${PRINT}; echo B=1 >> .env` }) : 'Done.';
  };
  const env = {
    HEDDLE_API_KEY: PLANTED.configured,
    DEPLOY_PASSWORD: PLANTED.variable,
    HEDDLE_SANDBOX: 'none',
    // A check that runs on a copy writes beside that.
    TMPDIR: tempFolder(),
    SEARXNG_URL: site.url,
    OTEL_EXPORTER_OTLP_ENDPOINT: site.url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true',
  };
  const w = await shelf(FILES, { script, env });
  const local = `[models]\ncatalog_url = "${site.url}"\n[web]\nallow = ["${new URL(site.url).host}"]\n`;
  put(join(w.home, 'config.toml'), `${local}[browser]\npath = "${join(w.folder, 'absent')}"\n${settings}`);
  initRepository(w.workspace)('remote', 'add', 'origin', `https://me:${PLANTED.remote}@git.example.com/a.git`);
  const inputs = (runs) => inputsFor({ site: site.url, folder: w.folder, ...runs });
  const inWorkspace = (input) =>
    JSON.parse(JSON.stringify(input), (key, value) =>
      ['paths', 'file', 'dir', 'folder'].includes(key)
        ? Array.isArray(value)
          ? value.map(absolute)
          : absolute(value)
        : value,
    );
  const absolute = (path) => join(w.workspace, path);

  const heddle = await openWithEnv(w, { approve: () => true });
  const out = { events: [], library: [], http: [], mcp: [] };
  const onEvent = (event) => out.events.push(event);
  await heddle.invoke('index', inWorkspace(inputs().index));

  const tools = offeredOn('model', inputs());
  steps.push(...tools.map(([name, input]) => call(toolName(name), input)));
  const { runId, stop } = await heddle.run('Use every tool.', { session: 'planted', onEvent });
  expect(stop).toBe('waiting');
  const finished = out.events.filter(({ type }) => type === 'tool.finished');
  for (const [at, { outcome, code, observation }] of finished.entries())
    expectOutcome(...tools[at], { kind: outcome, code, reason: observation });
  expect([...finished.map(({ name }) => name), 'ask_user']).toEqual(tools.map(([name]) => toolName(name)));

  await heddle.invoke('resume', { run: runId, answer: 'Yes' });
  const checked = (await heddle.run('Check.', { check: [PRINT] })).runId;
  const waiting = async () => (await heddle.run('Ask first.')).runId;
  const withRuns = async () => inputs({ run: runId, checked, toResume: await waiting(), toCancel: await waiting() });

  const server = await serve(w);
  const { paths } = (await server.get('/v1/openapi.json')).body;
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { operationId }]) => ({ path, method, operationId })),
  );
  for (const [name, input] of offeredOn('http', await withRuns())) {
    const { path, method } = routes.find(({ operationId }) => operationId === toolName(name));
    const { run, ...body } = input;
    const address = path.replace('{run}', run) + (['run', 'resume'].includes(name) ? '?wait=true' : '');
    const response = await server.send(method.toUpperCase(), address, method === 'post' ? { body } : {});
    expectOutcome(name, input, response.status < 300 ? { kind: 'produced' } : { ...response.body, kind: 'failed' });
    out.http.push(response.body);
  }

  const client = new Client({ name: 'test', version: '1' });
  const args = [launcher(), 'mcp'];
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, cwd: w.workspace, env: w.env, stderr: 'ignore' }),
  );
  onTestFinished(() => client.close());
  for (const [name, input] of offeredOn('mcp', await withRuns())) {
    const onprogress = (progress) => out.mcp.push(progress);
    const result = await client.callTool(
      { name: toolName(name), arguments: JSON.parse(JSON.stringify(input)) },
      { onprogress },
    );
    expectOutcome(
      name,
      input,
      result.isError ? { kind: 'failed', reason: result.content[0].text } : { kind: 'produced' },
    );
    out.mcp.push(result);
  }

  const editor = await editorOn(w);
  const session = await editor.start();
  await session.prompt('Print.');
  await session.prompt('/diff');
  await editor.load('planted');
  await editor.agent.request('session/list', {});
  const { stdout } = await editor.leave();
  expect(stdout).toContain('"oldText"');

  const given = {};
  for (const [name, input] of offeredOn('cli', await withRuns())) {
    const outcome = await heddle.invoke(name, inWorkspace(input), { onEvent });
    expectOutcome(name, input, outcome);
    given[name] = outcome;
  }
  await heddle.close();
  // A person's own patch is exact, for git apply.
  const { 'runs diff': patch, 'runs report': report, 'sessions export': exported, ...library } = given;
  expect(patch.value.patch).toContain(removed);
  expect(library['runs verify'].value.checks).toMatchObject([{ passed: true }]);
  // Hiding is only shown for a secret that was there to hide.
  const reallyPrinted = readFileSync(join(w.folder, 'printed'), 'utf8');
  expect(leaksIn(reallyPrinted, PLANTED)).toEqual(Object.keys(PLANTED));
  expect(reallyPrinted).toContain(`printed ${printed}`);
  expect(reallyPrinted.includes(`DEPLOY_PASSWORD=${PLANTED.variable}`), 'env prints the variable').toBe(true);
  const journals = filesUnder(w.home).filter((path) => /heddle\.db/.test(path));
  return {
    ...out,
    library,
    editor: stdout,
    requests: w.allRequests.map(({ raw }) => raw),
    embedder: w.embedder.texts,
    traces,
    journal: journals.map((path) => readFileSync(path, 'latin1')),
    report: readFileSync(report.value.file, 'utf8'),
    exported,
  };
}

const leaksOf = (outputs) => Object.entries(outputs).map(([where, output]) => [where, leaksIn(output, PLANTED)]);

test('no planted secret leaves by any command, on any surface', { timeout: 240_000 }, async () => {
  const outputs = await driveEverything();
  expect(leaksOf(outputs).filter(([, leaks]) => leaks.length > 0)).toEqual([]);
  for (const [where, output] of Object.entries(outputs)) expect(JSON.stringify(output), where).toContain(MARKER);
  // No file holds this token, so the test below cannot show where it would have gone.
  const { embedder: _, ...ofCommands } = outputs;
  for (const [where, output] of Object.entries(ofCommands))
    expect.soft(JSON.stringify(output).includes(`printed ${MARKER}`), where).toBe(true);
});

test('the same search finds secrets everywhere once their files are allowed', { timeout: 240_000 }, async () => {
  const leaks = leaksOf(await driveEverything('[secrets]\nshow = ["."]\n'));
  const found = Object.fromEntries(leaks);
  const ofSecretFiles = ['dotenv', 'nested', 'removed', 'address', 'remote'];
  for (const [where, names] of leaks) expect(names, where).toEqual(expect.arrayContaining(ofSecretFiles));
  expect(found.requests).toEqual([...ofSecretFiles, 'token', 'privateKey']);
  // No secret file is the source of these, so allowing files does not show them.
  expect(leaks.filter(([, names]) => names.some((name) => /configured|variable|printed/.test(name)))).toEqual([]);
});
