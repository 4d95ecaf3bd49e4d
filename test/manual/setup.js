// What the manual's examples need around them. This file may follow the code; the examples themselves are frozen.
import { mkdirSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { open } from 'heddle';
import { expect, onTestFinished } from 'vitest';
import { built, launcher } from '../support/build.js';
import { call } from '../support/model-server.js';
import { approve, isJudge, isPlanner, planned } from '../support/proof.js';
import { passageWith } from '../support/shelf.js';
import { put, root, start, world } from '../support/world.js';

const WRITE_DOCUMENT = 'write_document ';
const asReply = (reply) =>
  reply?.startsWith?.(WRITE_DOCUMENT)
    ? { calls: [{ name: 'write_document', args: { brief: 'As asked.', path: reply.slice(WRITE_DOCUMENT.length) } }] }
    : reply;

const isHold = (result = '') => result.includes('Then make the same call again.');

/**
 * A user with default settings, and `heddle` on the PATH. The model writes criteria and approves the work when it is
 * asked to, and repeats a call that is held. Otherwise it makes the replies that `say` has queued, and then answers
 * "Done.". A function among them is given the request. `script` gets each request first, and may answer it.
 */
export async function user({ script, env, ...options } = {}) {
  const replies = [];
  const agentRequests = [];
  let latest;
  function answer(request) {
    if (isPlanner(request)) return planned();
    if (isJudge(request)) return approve(request);
    if (isHold(request.results.at(-1))) return latest;
    const seen = { ...request, results: request.results.filter((result) => !isHold(result)) };
    agentRequests.push(seen);
    const reply = replies.shift() ?? 'Done.';
    latest = typeof reply === 'function' ? reply(seen) : reply;
    return latest;
  }
  const w = await world({
    ...options,
    script: (request) => asReply(script?.(request)) ?? answer(request),
    // The only setting that is not the default keeps the local models from being downloaded.
    env: { HEDDLE_OFFLINE: '1', ...env },
    roles: ['planner', 'judge', 'distiller'],
  });

  const bin = join(w.folder, 'bin');
  mkdirSync(bin);
  symlinkSync(launcher(), join(bin, 'heddle'));
  w.env.PATH = [bin, dirname(process.execPath), w.env.PATH].join(delimiter);

  const begin = (lines, { env, ...options } = {}) =>
    start('bash', ['--norc', '-eo', 'pipefail', '-c', lines], {
      cwd: w.workspace,
      ...options,
      env: { ...w.env, ...env },
    });

  /** Runs lines in bash, and expects the exit code `code`. */
  async function sh(lines, { code = 0, ...options } = {}) {
    const done = await begin(lines, options).done;
    expect(done.code, `${lines}\n${done.stdout}${done.stderr}`).toBe(code);
    return done;
  }

  /** Links packages as `npm install PATH/TO/CLONE` does, above the workspace so that they are no part of it. */
  function install() {
    mkdirSync(join(w.folder, 'node_modules'));
    symlinkSync(built('bundle', 'types'), join(w.folder, 'node_modules/heddle'));
    symlinkSync(join(root, 'node_modules/zod'), join(w.folder, 'node_modules/zod'));
  }

  /** The library, on the same workspace, home and model. */
  async function library({ config, ...options } = {}) {
    const heddle = await open({
      workspace: w.workspace,
      home: w.home,
      ...options,
      config: {
        providers: { compatible: { base_url: w.env.HEDDLE_BASE_URL } },
        models: { default: w.env.HEDDLE_MODEL },
        local: { offline: true },
        ...config,
      },
    });
    onTestFinished(() => heddle.close());
    return heddle;
  }

  return Object.assign(w, {
    begin,
    sh,
    install,
    library,
    agentRequests,
    say: (...more) => void replies.push(...more),
    write: (path, content) => put(join(w.workspace, path), content),
    configure: (toml) => put(join(w.home, 'config.toml'), toml),

    /** The result of the latest run. */
    async lastResult() {
      const events = [];
      const heddle = await library({ config: { store: { database_url: w.env.HEDDLE_DATABASE_URL } } });
      await heddle.invoke('runs events', {}, { onEvent: (event) => events.push(event) });
      return events.findLast(({ type }) => type === 'result');
    },

    /** The settings in force, each by its key. */
    async settings(flags = '', options = {}) {
      const { json } = await sh(`heddle config --json ${flags}`, options);
      return Object.fromEntries(json.settings.map((setting) => [setting.key, setting]));
    },
  });
}

/** The value of a command that must produce one. */
export async function valueFrom(heddle, name, input = {}) {
  const outcome = await heddle.invoke(name, input);
  expect(outcome, `${name}: ${outcome.reason}`).toMatchObject({ kind: 'produced' });
  return outcome.value;
}

export const containing = (text) => expect.stringContaining(text);

/** The model's reply to `ask`: one statement, which cites the passage that has `quote`. */
export const citing = (statement, quote) => (request) =>
  JSON.stringify({
    statements: [{ passage: passageWith(request.said.join('\n') + request.system, quote), quote, statement }],
  });

/** A script for a long document: four sections of 1,000 words, saved as `path`. */
export const author = (path) => (request) => {
  // The tests read each reply of this script as text, so `user` makes the call that this one stands for.
  if (request.tools?.includes('write_document')) return request.results.at(-1) ?? `${WRITE_DOCUMENT}${path}`;
  const sections = ['Alerts', 'Backups', 'Deploys', 'Escalation'].map((heading) => ({
    heading,
    brief: heading,
    length: 1000,
  }));
  const outline = {
    title: 'Operations',
    length: 4000,
    unit: 'words',
    bound: 'about',
    path,
    format: 'docx',
    questions: [],
    sections,
  };
  if (request.schema?.properties?.sections) return JSON.stringify(outline);
  const [, heading] = /Write section \d+, "(\w+)"/.exec(request.said[0]) ?? [];
  const words = Array.from({ length: 1000 }, (_, i) => `${heading}${i}`);
  return heading && JSON.stringify({ text: words.join(' '), facts: [] });
};

export const SHOP = `let total = 0;
require('node:http').createServer(async (request, response) => {
  if (request.method === 'POST') {
    total += JSON.parse(Buffer.concat(await request.toArray())).price;
    return response.writeHead(201).end();
  }
  if (request.url === '/cart') return response.end(JSON.stringify({ total, currency: 'EUR' }));
  response.writeHead(200, { 'content-type': 'text/html' }).end(\`<label>Name <input id="who"></label>
    <button onclick="thanks.textContent = 'Thank you, ' + who.value">Order</button><p id="thanks"></p>\`);
}).listen(process.env.PORT, '127.0.0.1');`;

/** A project whose "npm test" fails until the model makes `SLUG_FIX`. */
export const SLUG = {
  'package.json': '{ "scripts": { "test": "node --test" } }\n',
  'slug.js': "exports.slug = (text) => text.toLowerCase().match(/\\w+/g).join(' ');\n",
  'slug.test.js': `require('node:test')('a slug has hyphens', () =>
  require('node:assert').equal(require('./slug.js').slug('Hello, Big World!'), 'hello-big-world'));\n`,
};
export const SLUG_FIX = call('edit_file', { path: 'slug.js', old: "join(' ')", new: "join('-')" });
