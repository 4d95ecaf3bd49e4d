// Replays vendors' recorded streams over loopback HTTP through the built model layer, and checks each reply.
//   node bench/conformance.js DIR
// DIR has a folder for each vendor. Its files hold one JSON event a line (*.chunks.txt) or SSE (*.sse).
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { defineCommand, definePack, open, produced } from 'heddle';
import { Provider } from 'heddle/pack';
import * as z from 'zod';
import { parseArguments, readRecording } from './conformance-oracle.js';

const PROVIDERS = {
  anthropic: 'anthropic',
  google: 'google',
  'openai-responses': 'openai',
  'open-responses': 'openai',
};
const MODEL = 'recorded';

const replay = defineCommand({
  name: 'replay',
  description: 'Make one request to a provider.',
  permissions: ['read'],
  input: z.strictObject({ provider: z.string(), tools: z.array(z.string()) }),
  async run({ provider, tools }, ctx) {
    const model = await (await ctx.require(Provider, provider)).open(MODEL, ctx, {});
    const request = {
      system: 'Reply.',
      messages: [{ role: 'user', text: 'Go on.' }],
      tools: tools.map((name) => ({ name, description: name, schema: { type: 'object' } })),
      signal: ctx.signal,
    };
    return produced(await model.generate(request).catch(({ code, message }) => ({ error: { code, message } })));
  },
});

function observe({ parts, finish, usage }) {
  return {
    text: parts.map(({ type, text }) => (type === 'text' ? text : '')).join(''),
    calls: parts.filter(({ type }) => type === 'call').map(({ name, args }) => ({ name, args: parseArguments(args) })),
    finish,
    usage: usage && {
      input: usage.inputTokens,
      output: usage.outputTokens,
      cacheRead: usage.cacheReadTokens ?? 0,
      cacheWrite: usage.cacheWriteTokens ?? 0,
    },
  };
}

function brief(value) {
  const json = JSON.stringify(value) ?? 'nothing';
  return json.length > 160 ? `${json.slice(0, 160)}… (${json.length} characters)` : json;
}

/** One line that names the model, and gives the provider's words if there are any, or else no dump of data. */
function isClear({ code, message }, quote) {
  if (!code || !message.includes(`/${MODEL} `) || message.includes('\n')) return false;
  if (quote) return message.includes(quote.slice(0, 80).replace(/\.$/, ''));
  return !/\{"|\[object |undefined|Cannot read prop|is not a function/.test(message);
}

function judge(expected, reply) {
  if (reply.error) {
    const said = `${reply.error.code}: ${reply.error.message}`;
    const excuse =
      expected.error?.why ?? (expected.unrequested[0] && `Heddle never requests ${expected.unrequested[0]}`);
    if (!excuse) return ['wrong', 'a sound stream gave an error', said];
    return isClear(reply.error, expected.error?.quote)
      ? ['error', excuse, said]
      : ['wrong', `${excuse}, but the message is unclear`, said];
  }
  const seen = observe(reply);
  if (expected.error) return ['wrong', `${expected.error.why}, but there was no error`, `got ${brief(seen)}`];
  const differences = Object.keys(seen)
    .filter((field) => !isDeepStrictEqual(seen[field], expected[field]))
    .flatMap((field) => [`${field} should be ${brief(expected[field])}`, `  but is ${brief(seen[field])}`]);
  return differences.length > 0 ? ['wrong', ...differences] : ['right'];
}

function frame(line) {
  const type = /^\{"type":"([^"]+)"/.exec(line)?.[1];
  return `${type ? `event: ${type}\n` : ''}data: ${line}\n\n`;
}

const folder = process.argv[2];
const files = (folder && existsSync(folder) ? readdirSync(folder, { recursive: true }) : [])
  .filter((file) => /\.(chunks\.txt|sse)$/.test(file))
  .sort();
if (files.length === 0) {
  console.error('Usage: node bench/conformance.js DIR, where DIR holds *.chunks.txt or *.sse files.');
  process.exit(2);
}

// Heddle honours a proxy even when it is given its settings, and a proxy cannot reach this server.
for (const name of ['HTTP_PROXY', 'HTTPS_PROXY', 'http_proxy', 'https_proxy']) delete process.env[name];

let playing = [];
const server = createServer(async (request, response) => {
  await once(request.resume(), 'end');
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const line of playing) response.write(frame(line));
  response.end();
}).listen(0, '127.0.0.1');
await once(server, 'listening');

const home = mkdtempSync(join(tmpdir(), 'heddle-conformance-'));
const endpoint = { base_url: `http://127.0.0.1:${server.address().port}/v1`, api_key: 'conformance-key' };
const totals = { right: 0, error: 0, wrong: 0 };
let heddle;
try {
  heddle = await open({
    home,
    workspace: home,
    config: { providers: { anthropic: endpoint, google: endpoint, openai: endpoint, compatible: endpoint } },
    packs: [definePack({ name: 'conformance', commands: [replay] })],
  });
  for (const file of files) {
    const path = resolve(folder, file);
    const provider = PROVIDERS[basename(dirname(path))] ?? 'compatible';
    const responses = readRecording(provider, readFileSync(path, 'utf8'));
    for (const [index, { lines, expected }] of responses.entries()) {
      playing = lines;
      const tools = [...new Set(expected.calls?.map(({ name }) => name))];
      const outcome = await heddle.invoke('replay', { provider, tools });
      if (outcome.kind !== 'produced') throw new Error(`Could not replay ${file}: ${outcome.reason}`);
      const [verdict, ...notes] = judge(expected, outcome.value);
      totals[verdict] += 1;
      const name = responses.length > 1 ? `${file} #${index + 1}` : file;
      if (verdict !== 'right') console.log([`${verdict.toUpperCase()} ${name}`, ...notes].join('\n    '));
    }
  }
} finally {
  await heddle?.close();
  server.closeAllConnections();
  server.close();
  rmSync(home, { recursive: true, force: true });
}

const { right, error, wrong } = totals;
console.log(
  `${right + error + wrong} responses in ${files.length} files: ${right} right / ${error} clear errors / ${wrong} wrong`,
);
process.exitCode = wrong > 0 ? 1 : 0;
