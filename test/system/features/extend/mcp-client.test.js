import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { stringify } from 'smol-toml';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { logOf, mock, modern, official, twoHundredTools } from '../../../support/mcp.js';
import { call, hang, listen } from '../../../support/model-server.js';
import { offeredIn } from '../../../support/offered.js';
import { put, requiresSandbox, start, tempFolder, world } from '../../../support/world.js';

const SLOW = { timeout: 20_000, interval: 20 };
const load = (server) => call('load_tools', { group: `mcp__${server}` });
const newLog = () => join(tempFolder(), 'log');
const pidsIn = (log) => logOf(log).flatMap(({ pid }) => pid ?? []);
const isAlive = (pid) =>
  /^[^Z]/.test(
    spawnSync('ps', ['-o', 'stat=', '-p', String(pid)])
      .stdout.toString()
      .trim(),
  );
const configure = (w, servers) => put(join(w.home, 'config.toml'), stringify({ mcp: { servers } }));
const openWith = (w, servers, options) => w.open({ config: { mcp: { servers } }, ...options });
const mcpTools = (request) => offeredIn(request).filter((name) => name.startsWith('mcp__'));
const warningsIn = (events) => events.filter(({ level }) => level === 'warning').map(({ message }) => message);

/** One run through the library. It gives what the model was shown of each call. */
async function runWith(servers, script, { flags, files, ...options } = {}) {
  const w = await world({ script: Array.isArray(script) ? [...script, 'done'] : script, files });
  const heddle = await openWith(w, servers, options);
  const events = [];
  const result = await heddle.run('go', { ...flags, onEvent: (event) => events.push(event) });
  expect(result.stop).toBe('answered');
  return { ...w, heddle, events, result, results: w.requests.at(-1).results, warnings: warningsIn(events) };
}

async function serve(handle) {
  const server = await listen(handle);
  onTestFinished(server.close);
  return server;
}

async function everythingOverHttp(wanted = 0) {
  const { command, args } = official('everything', 'streamableHttp');
  const preload = new URL('../../../support/loopback-only.js', import.meta.url).href;
  const server = start(command, ['--import', preload, ...args], { env: { PORT: String(wanted) } });
  await expect.poll(server.output, SLOW).toMatch(/bound to \d+\./);
  const [, port] = /bound to (\d+)/.exec(server.output());
  return { ...server, port, url: `http://127.0.0.1:${port}/mcp` };
}

describe('the official servers', () => {
  test('server-everything over stdio: text, structure, resources, links, progress, roots and an image', async () => {
    const tool = (name, args) => call(`mcp__every__${name}`, args);
    const { results, requests, events, heddle, result, workspace, folder } = await runWith(
      { every: { ...official('everything'), class: 'read', roots: true } },
      [
        load('every'),
        tool('get-sum', { a: 2, b: 40 }),
        tool('get-structured-content', { location: 'Chicago' }),
        tool('get-resource-reference', { resourceType: 'Text', resourceId: 1 }),
        tool('get-resource-links', { count: 1 }),
        tool('trigger-long-running-operation', { duration: 0.3, steps: 3 }),
        tool('get-roots-list'),
        tool('get-tiny-image'),
        'A logo.',
      ],
    );
    expect(mcpTools(requests[0])).toEqual([]);
    expect(requests[1].tools).toContain('mcp__every__echo');
    expect(results[1]).toMatch(/untrusted data.*From: the MCP server "every"\nThe sum of 2 and 40 is 42/s);
    expect(results[2].match(/temperature/g)).toHaveLength(1);
    expect(results[3]).toMatch(/\[Resource: demo:\S+, text\/plain\]\nResource 1/);
    expect(results[4]).toContain('[Link: demo://');
    expect(events).toContainEqual(expect.objectContaining({ type: 'progress', doneBytes: 1, totalBytes: 3 }));
    expect(results[6]).toContain(`file://${workspace}`);
    expect(results[7]).toMatch(/\[Image 1: image\/png.*\[Picture: Image 1 from .*, \d+×\d+ pixels\]/s);
    expect(requests.at(-1).raw).toContain('data:image/png;base64,');

    await heddle.invoke('runs report', { run: result.runId, out: join(folder, 'report.html') });
    expect(readFileSync(join(folder, 'report.html'), 'utf8')).toContain('data:image/png;base64,');
  });

  test('server-everything over HTTP, which is restarted between turns and then ends in mid-call', async () => {
    let server = await everythingOverHttp();
    const echo = call('mcp__web__echo', { message: 'héllo' });
    const long = call('mcp__web__trigger-long-running-operation', { duration: 500, steps: 5000 });
    const w = await world({ script: [echo, 'done', echo, long, echo, 'done'] });
    const heddle = await openWith(w, { web: { url: server.url, class: 'read' } });
    await heddle.run('one', { session: 's', network: false });
    server.child.kill('SIGKILL');
    await server.done;
    server = await everythingOverHttp(server.port);
    await heddle.run('two', {
      session: 's',
      onEvent: ({ type }) => type === 'progress' && server.child.kill('SIGKILL'),
    });
    expect(w.requests.at(-1).results).toEqual([
      expect.stringContaining('Echo: héllo'),
      expect.stringContaining('Echo: héllo'),
      'Error: The MCP server "web" closed the connection before it answered.',
      expect.stringContaining('The MCP server "web" could not be reached (ECONNREFUSED)'),
    ]);
  });

  test('server-filesystem from .mcp.json: hints read, a rule writes, the rest is refused, and undo takes it back', async () => {
    const w = await world({
      script: [
        load('fs'),
        call('mcp__fs__read_text_file', { path: 'a.txt', head: null }),
        call('mcp__fs__write_file', { path: 'b.txt', content: 'new' }),
        call('mcp__fs__move_file', { source: 'a.txt', destination: 'c.txt' }),
        call('mcp__fs__read_text_file', { path: 'none.txt' }),
        'done',
      ],
      files: {
        'a.txt': 'alpha',
        '.mcp.json': JSON.stringify({ mcpServers: { fs: official('filesystem', '.') } }),
        'heddle.toml': '[mcp.servers.fs]\ntrust_hints = true',
      },
    });
    const { events } = await w.run('--trust', '--allow', 'mcp__fs__write_file');
    const [loaded, read, , moved, missing] = w.requests.at(-1).results;
    expect(loaded).toContain('mcp__fs__write_file');
    expect(loaded).not.toContain('move_file');
    expect(read).toContain('alpha');
    expect(moved).toContain("needs a person's consent");
    expect(missing).toMatch(/^Error: mcp__fs__read_text_file reported a failure.*untrusted.*ENOENT/s);
    expect(warningsIn(events)).toEqual([expect.stringContaining('--allow mcp__fs')]);
    expect([w.read('b.txt'), w.has('c.txt')]).toEqual(['new', false]);
    await w.cli(['runs', 'undo', 'last', '--yes', '--trust']);
    expect(w.has('b.txt')).toBe(false);
  });

  test('server-filesystem keeps to the folder that it was started with', async () => {
    const { results } = await runWith(
      { fs: { ...official('filesystem', 'docs'), class: 'read' } },
      ['docs/a.txt', 'b.txt'].map((path) => call('mcp__fs__read_text_file', { path: `../${path}` })),
      { files: { 'docs/a.txt': 'alpha', 'b.txt': 'beta' } },
    );
    expect(results).toEqual([expect.stringContaining('alpha'), expect.stringContaining('Access denied')]);
  });

  test('a server that speaks only the newest revision works', async () => {
    const { results } = await runWith({ new: { ...modern, class: 'read' } }, [call('mcp__new__greet')]);
    expect(results[0]).toContain('hello');
  });
});

describe('loading', () => {
  test.each([1, 20])(
    '200 tools on %i servers add under 1,000 bytes to the first request, and none starts',
    async (count) => {
      const log = newLog();
      const [without] = (await runWith({}, [])).requests;
      const [withThem] = (await runWith(twoHundredTools(count, log), [])).requests;
      expect(withThem.raw).toContain(`mcp__server-number-${count - 1}: Tickets`);
      expect(Buffer.byteLength(withThem.raw) - Buffer.byteLength(without.raw)).toBeLessThan(1000);
      expect(logOf(log)).toEqual([]);
    },
  );

  test('a resume has its group back', async () => {
    const w = await world({
      script: [load('m'), call('ask_user', { question: 'Go on?' }), call('mcp__m__count'), 'done'],
    });
    configure(w, { m: mock() });
    expect((await w.run('--allow', 'mcp__m')).code).toBe(4);
    expect((await w.resume('--answer', 'yes')).code).toBe(0);
    expect(w.requests[2].body.tools).toEqual(w.requests[1].body.tools);
    expect(w.requests[3].results.at(-1)).toContain('call 1');
  });

  test('every page is read, and a list that loops or never ends is cut with a warning', async () => {
    const paged = (fault) => ({ ...mock({ count: 25, page: 10, fault }), class: 'read' });
    const { requests, warnings } = await runWith(
      { a: paged(), b: paged('loop'), c: paged('endless') },
      ['a', 'b', 'c'].map(load),
    );
    expect(mcpTools(requests.at(-1))).toHaveLength(75);
    expect(warnings).toEqual([expect.stringMatching(/"b".*circle/), expect.stringMatching(/"c".*500 pages/)]);
  });

  test('any names become distinct, short and independent of order, and bad tools spoil nothing', async () => {
    const long = 'x'.repeat(80);
    const odd = ['a.b', 'a_b', 'a b', `${long}1`, `${long}2`, '部署'].map((name) => ({ name, inputSchema: {} }));
    const bad = [null, { name: 'bare' }, { name: 'text', inputSchema: { type: 'string' } }];
    const w = await world();
    const list = async (order) => {
      const tools = order([...bad, ...odd]);
      const servers = order(['My Server.v2', 'My_Server_v2']).map((name) => [name, mock({ count: 1, tools })]);
      const heddle = await openWith(w, Object.fromEntries(servers));
      return { heddle, ...(await heddle.invoke('mcp list')).value };
    };
    const namesIn = ({ servers }) =>
      servers.flatMap(({ tools }) => tools.map(({ name, description }) => [name, description])).sort();
    const [first, second] = [await list((items) => items), await list((items) => items.toReversed())];
    expect(namesIn(first)).toEqual(namesIn(second));
    expect(new Set(namesIn(first).map(([name]) => name)).size).toBe(14);
    for (const [name] of namesIn(first)) expect(name).toMatch(/^mcp__My_Server_v2[\w-]{3,47}$/);
    expect(first.servers[0].notes).toHaveLength(3);

    const heddle = await openWith(w, { 'My Server.v2': { ...mock({ tools: odd.slice(0, 1) }), class: 'read' } });
    expect((await heddle.invoke('mcp__My_Server_v2__a_b')).value.text).toBe('a.b got {}');
  });

  const point = { type: 'object', properties: { x: { type: 'integer', minimum: 0 }, next: { $ref: '#/$defs/Point' } } };
  const referring = {
    type: 'object',
    $defs: { Point: point },
    properties: { at: { $ref: '#/$defs/Point' }, label: { anyOf: [{ type: 'string' }, { type: 'null' }] } },
    required: ['at'],
  };
  const choosing = {
    oneOf: ['id', 'email'].map((name) => ({ properties: { [name]: { type: 'string' } }, required: [name] })),
  };
  const web = Array.from({ length: 14 }, (_, i) => [`d${i}`, { $ref: `#/$defs/d${i}` }]);
  const tangle = { type: 'object', properties: Object.fromEntries(web) };
  const tangled = { ...tangle, $defs: Object.fromEntries(web.map(([name]) => [name, tangle])) };

  test.each(['chat', 'responses', 'anthropic', 'gemini'])(
    'schemas with references and choices reach %s',
    async (format) => {
      const tools = Object.entries({ referring, choosing, tangled }).map(([name, inputSchema]) => ({
        name,
        inputSchema,
      }));
      const calls = [
        { name: 'mcp__m__referring', args: { at: { x: 1, next: { x: 2 } }, label: null } },
        { name: 'mcp__m__referring', args: { at: { next: { x: -1 } } } },
        { name: 'mcp__m__choosing', args: { id: 'a', email: null } },
        { name: 'mcp__m__choosing', args: { id: 'a', email: 'b' } },
      ];
      const w = await world({ format, script: [load('m'), { calls }, 'done', 'done'] });
      const servers = { m: { ...mock({ count: 1, tools }), class: 'read' } };
      configure(w, servers);
      await w.run();
      const { results, raw } = w.requests.at(-1);
      expect([raw.length < 200_000, w.model.refused]).toEqual([true, []]);

      // How a loaded tool's schema is sent depends on the protocol, but tools that a program lists are declared at once.
      const model = w.env.HEDDLE_MODEL;
      const variable = (end) => Object.entries(w.env).find(([name]) => name.endsWith(end))?.[1];
      const providers = { [model.split('/')[0]]: { base_url: variable('_BASE_URL'), api_key: variable('_API_KEY') } };
      const config = { mcp: { servers }, providers, models: { default: model } };
      await (await w.open({ config, tools: tools.map(({ name }) => `mcp__m__${name}`) })).run('go');
      const sent = w.requests.at(-1).body.tools.flatMap((tool) => tool.functionDeclarations ?? tool.function ?? tool);
      const schemaOf = (name) => {
        const tool = sent.find((each) => each.name === `mcp__m__${name}`);
        return tool.parameters ?? tool.input_schema ?? tool.parametersJsonSchema;
      };
      if (['responses', 'anthropic'].includes(format)) expect(schemaOf('referring')).toEqual(referring);
      else expect(schemaOf('referring').properties.at.properties.x.type).toBe('integer');
      expect(schemaOf('choosing')).toEqual({
        type: 'object',
        properties: { id: { type: 'string' }, email: { type: 'string' } },
      });
      expect(JSON.stringify(schemaOf('tangled')).length).toBeLessThan(200_000);
      expect(results.slice(1)).toEqual([
        expect.stringContaining('got {"at":{"x":1,"next":{"x":2}},"label":null}'),
        expect.stringMatching(/"mcp__m__referring". at\/next\/x: -1 is less than 0/),
        expect.stringContaining('got {"id":"a"}'),
        expect.stringContaining('Bad arguments'),
      ]);
    },
  );
});

describe('permissions', () => {
  test('a tool with no class is asked about, whatever its hints say', async () => {
    const log = newLog();
    const asked = [];
    const approve = (request) => asked.push(request) > 1;
    const { results } = await runWith({ m: mock({ log }) }, [call('mcp__m__look'), call('mcp__m__count')], { approve });
    expect(asked[0]).toMatchObject({ command: 'mcp__m__look', permissions: ['destroy'] });
    expect(results).toEqual([expect.stringContaining('The user refused'), expect.stringContaining('call 1')]);
    expect(logOf(log).filter(({ method }) => method === 'tools/call')).toHaveLength(1);
  });

  test("a tool's class wins over a trusted hint, and that over the server's class", async () => {
    const heddle = await openWith(await world(), {
      hinted: { ...mock(), class: 'write', trust_hints: true, classes: { env: ['read', 'network'], typo: 'read' } },
      named: { ...mock(), trust_hints: true, classes: { look: 'overwrite' } },
      off: { ...mock(), enabled: false },
    });
    const [hinted, named, off] = (await heddle.invoke('mcp list')).value.servers;
    const classes = ({ tools }) => tools.slice(0, 3).map((tool) => tool.classes.join());
    expect(classes(hinted)).toEqual(['read', 'write', 'read,network']);
    expect(classes(named)).toEqual(['overwrite', 'destroy,network', 'destroy,network']);
    expect(hinted.notes).toEqual([expect.stringContaining('"typo"')]);
    expect(off.status).toBe('off');
  });

  test('with nobody to consent a server is left out, the person is told once, and a rule covers only its own server', async () => {
    const { requests, warnings, results } = await runWith(
      { fs: mock(), fs_two: mock() },
      [call('mcp__fs__count'), call('mcp__fs_two__count')],
      { flags: { allow: ['mcp__fs'] } },
    );
    expect(requests[0].raw).not.toContain('fs_two');
    expect(warnings).toEqual([
      expect.stringMatching(/"fs_two" are left out.*--allow mcp__fs_two.*\[mcp.servers.fs_two\]/),
    ]);
    expect(results).toEqual([expect.stringContaining('call 1'), expect.stringContaining('consent')]);
  });

  test('a malformed rule is refused, and one that matches no tool is reported', async () => {
    const allow = ['mcp__m__cuont', 'mcp__m__look', 'mcp__m'];
    const { heddle, warnings } = await runWith({ m: mock() }, [load('m')], { flags: { allow } });
    expect(warnings).toEqual([
      'The MCP server "m": The rule mcp__m__cuont matches none of its tools. Did you mean mcp__m__count?',
    ]);
    for (const rule of ['mcp__my.srv', 'mcp__m__', 'mcp__m *', 'MCP__m'])
      await expect(heddle.run('go', { allow: [rule] })).rejects.toThrow('is not a rule. Write mcp__SERVER');
  });

  test('a read-only run neither offers nor starts a server that only writes', async () => {
    const log = newLog();
    const { requests, results } = await runWith({ m: { ...mock({ log }), class: 'write' } }, [call('mcp__m__count')], {
      flags: { readOnly: true },
    });
    expect(requests[0].raw).not.toContain('mcp__m');
    expect([results[0], logOf(log)]).toEqual([expect.stringContaining('read-only'), []]);
  });

  test('an embedder may list single tools, and other servers stay unstarted', async () => {
    const log = newLog();
    const servers = { m: { ...mock(), class: 'read' }, other: { ...mock({ log }), class: 'read' } };
    const script = ['m__look', 'm__count', 'other__look'].map((name) => call(`mcp__${name}`));
    const w = await runWith(servers, script, { tools: ['mcp__m__look', 'mcp__m__lok'] });
    expect(w.requests[0].tools).toEqual(['mcp__m__look']);
    expect(w.results.map((text) => text.startsWith('Error'))).toEqual([false, true, true]);
    expect([w.warnings, logOf(log)]).toEqual([[expect.stringContaining('mcp__m__lok')], []]);
    await expect(openWith(w, servers, { tools: ['mcp__none__look'] })).rejects.toThrow('There is no tool');
  });

  test('a remote server is reached through the proxy, is always network, and is left alone without that', async () => {
    const { port } = await everythingOverHttp();
    const seen = [];
    // The name does not resolve, so only this proxy can give it a meaning.
    const proxy = await serve((incoming, response) => {
      seen.push(incoming.headers.authorization);
      const { method, headers } = incoming;
      const onward = request({ host: '127.0.0.1', port, path: '/mcp', method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      );
      incoming.pipe(onward.on('error', () => response.destroy()));
    });
    const echo = call('mcp__far__echo', { message: 'hi' });
    const w = await world({
      script: [echo, 'done', echo, 'done'],
      env: { HTTP_PROXY: proxy.url, NO_PROXY: '127.0.0.1', T: 'abc' },
    });
    configure(w, { far: { url: 'http://mcp.invalid/mcp', headers: { Authorization: `Bearer \${T}` }, class: 'read' } });
    await w.run('--no-network');
    expect(w.requests[0].raw).not.toContain('mcp__far');
    expect([w.requests[1].results[0], seen]).toEqual([expect.stringContaining('may not use the network'), []]);
    await w.run();
    expect(w.requests[3].results[0]).toContain('Echo: hi');
    expect(new Set(seen)).toEqual(new Set(['Bearer abc']));
  });
});

describe('faults', () => {
  test.each([
    ['lines', /\n1\n2\n3\n.*\n1000000\n/s, '\n500000\n', 3_388_880],
    ['line', /STARTé+\n.*\né+END/s, 'éé\n', 2_000_001],
  ])('huge output (%s) shows both ends, and can be paged', async (name, ends, middle, offset) => {
    const { results, requests } = await runWith({ m: { ...mock(), class: 'read' } }, [
      call(`mcp__m__${name}`),
      call('mcp_output', { id: 1, offset }),
      call('mcp_output', { id: 2 }),
    ]);
    expect(requests[0].tools).not.toContain('mcp_output');
    expect(results[0]).toMatch(ends);
    expect(results[0]).toMatch(/call mcp_output with id 1 and offset \d+/);
    expect(results[1]).toContain(middle);
    expect(results[1]).toMatch(/<\/untrusted-\w+>\n\[Continue with offset/);
    expect(results.join()).not.toContain('\uFFFD');
    expect(results[2]).toContain('There is no output 2');
  });

  test('a server that is silent, crashes, is missing or prints a banner is named, and the others work', async () => {
    const log = newLog();
    const servers = {
      silent: { ...mock({ fault: 'silent', log }), timeout_seconds: 3 },
      crash: mock({ fault: 'crash' }),
      missing: { command: 'no-such-program --flag' },
      unset: { ...mock(), env: { A: `\${NO_SUCH_VARIABLE}` } },
      banner: mock({ fault: 'banner' }),
    };
    const calls = Object.keys(servers).flatMap((name) => load(name).calls);
    const { results } = await runWith(servers, [{ calls }], { approve: () => true });
    expect(results).toEqual([
      expect.stringMatching(/"silent" did not answer in 3 s.*stderr ends: "waiting for a licence".*Welcome/),
      expect.stringMatching(/"crash" ended with exit code 7.*waiting for a licence/),
      expect.stringMatching(/"missing" could not be started.*rest in args/),
      expect.stringMatching(/"unset" needs the variable NO_SUCH_VARIABLE/),
      expect.stringContaining('mcp__banner__look'),
    ]);
    await expect.poll(() => pidsIn(log).filter(isAlive), SLOW).toEqual([]);
  });

  test('a call that hangs is cancelled, and a server that exits in mid-call or floods is restarted', async () => {
    const log = newLog();
    const tools = ['count', 'refuse', 'hang', 'count', 'die', 'count'].map((name) => call(`mcp__m__${name}`));
    const { results } = await runWith(
      { m: { ...mock({ log }), class: 'write', timeout_seconds: 3 }, big: { ...mock(), class: 'read' } },
      [...tools, call('mcp__big__flood'), call('mcp__big__count')],
    );
    expect(results).toEqual([
      expect.stringContaining('call 1'),
      expect.stringMatching(/reported a failure.*the quota is spent/s),
      expect.stringMatching(/"m" did not answer in 3 s.*may have taken effect/),
      expect.stringContaining('call 2'),
      expect.stringMatching(/"m" ended with exit code 3.*out of cheese/),
      expect.stringContaining('call 1'),
      expect.stringContaining('over the limit of 50'),
      expect.stringContaining('call 1'),
    ]);
    expect(logOf(log).map(({ method }) => method)).toContain('notifications/cancelled');
  });

  test('a server that has gone silent is restarted', async () => {
    const { results } = await runWith(
      { m: { ...mock(), class: 'read', timeout_seconds: 2 } },
      ['count', 'wedge', 'count'].map((name) => call(`mcp__m__${name}`)),
    );
    expect(results).toEqual(['call 1', 'did not answer', 'call 1'].map((text) => expect.stringContaining(text)));
  });

  test('a pattern that would take for ever is left to the server', async () => {
    const properties = { s: { type: 'string', pattern: '^([a-zA-Z0-9]+\\s?)*$' } };
    const { results } = await runWith(
      { m: { ...mock({ tools: [{ name: 're', inputSchema: { properties } }] }), class: 'read' } },
      [`${'a'.repeat(60)}!`, '!'].map((s) => call('mcp__m__re', { s })),
    );
    expect(results).toEqual([expect.stringContaining('re got'), expect.stringContaining('does not match pattern')]);
  });

  test.each(['stdio', 'application/json', 'text/event-stream'])('an odd reply loses nothing (%s)', async (type) => {
    const content = [{ type: 'text', text: 'créé', annotations: null }, { type: 'video' }, null];
    const result = { content, structuredContent: null, isError: null };
    const { url } = await serve(async (incoming, response) => {
      if (incoming.method !== 'POST') return response.writeHead(405).end();
      const { id, method } = await json(incoming);
      if (id === undefined) return response.writeHead(202).end();
      const answers = {
        initialize: {
          protocolVersion: '2025-06-18',
          capabilities: { tools: {} },
          serverInfo: { name: 'm', version: '1' },
        },
        'tools/list': { tools: [{ name: 'reply', inputSchema: {} }] },
        'tools/call': result,
      };
      const text = JSON.stringify({ jsonrpc: '2.0', id, result: answers[method], error: null });
      response.writeHead(200, { 'content-type': type }).end(type.endsWith('json') ? text : `data: ${text}\r\n\r\n`);
    });
    const heddle = await openWith(await world(), { m: { ...(type === 'stdio' ? mock() : { url }), class: 'read' } });
    expect((await heddle.invoke('mcp__m__reply', { result, envelope: { error: null } })).value.text).toBe(
      'créé\n[Unknown content, not shown: video]\n[Unknown content, not shown]',
    );
  });

  test('results that are not text are put in words', async () => {
    const base64 = (text) => Buffer.from(text).toString('base64');
    const content = [
      { type: 'audio', data: base64('RIFF'), mimeType: 'audio/wav' },
      { type: 'image', data: base64('no picture'), mimeType: 'image/../../x' },
      { type: 'resource', resource: { uri: 'x://a', mimeType: 'text/csv', blob: base64('a,b') } },
    ];
    const replies = [
      { content },
      { content: [], structuredContent: { rows: 3 } },
      { content: [] },
      { content: 'wrong' },
    ];
    const { results } = await runWith(
      { m: { ...mock(), class: 'read' } },
      replies.map((result) => call('mcp__m__reply', { result })),
    );
    expect(results).toEqual([
      expect.stringMatching(
        /\[Audio, not shown: audio\/wav.*\[Image, not shown.*\[Resource: x:\/\/a, text\/csv.*\na,b/s,
      ),
      expect.stringContaining('{"rows":3}'),
      'The result is empty.',
      expect.stringContaining('The MCP server "m" failed'),
    ]);
  });

  test('an HTTP server that refuses, redirects elsewhere or is silent is named, and its headers go nowhere else', async () => {
    let strays = 0;
    const elsewhere = await serve((_, response) => response.end(String(++strays)));
    const { url } = await serve(({ url: path, headers }, response) => {
      if (path === '/locked') response.writeHead(401).end(`bad key ${headers['x-api-key']}`);
      if (path === '/moved') response.writeHead(307, { location: elsewhere.url }).end();
    });
    const at = (path, more) => [path, { url: `${url}/${path}`, headers: { 'X-Api-Key': 'hunter2hunter2' }, ...more }];
    const heddle = await openWith(
      await world(),
      Object.fromEntries([at('locked'), at('moved'), at('silent', { timeout_seconds: 0.3 })]),
    );
    expect((await heddle.invoke('mcp list')).value.servers.flatMap(({ notes }) => notes)).toEqual([
      expect.stringMatching(/"locked" answered with HTTP 401 \("bad key \[secret hidden.*headers/),
      expect.stringMatching(/"moved" answered with HTTP 307/),
      expect.stringMatching(/"silent" did not answer/),
    ]);
    expect(strays).toBe(0);
  });
});

describe('processes', () => {
  test('the turns of a session share a server, sessions do not, and close() ends them all', async () => {
    const log = newLog();
    const w = await world({ script: (_, index) => (index % 2 ? 'done' : call('mcp__m__count')) });
    const heddle = await openWith(w, { m: { ...mock({ log }), class: 'read' } });
    for (const session of ['a', 'b', 'a']) await heddle.run('go', { session });
    expect([1, 3, 5].map((at) => /call \d/.exec(w.requests[at].results.at(-1))[0])).toEqual([
      'call 1',
      'call 1',
      'call 2',
    ]);
    expect(pidsIn(log).filter(isAlive)).toHaveLength(2);
    await heddle.close();
    expect(pidsIn(log).filter(isAlive)).toEqual([]);
  });

  test('a server that has been idle for ten minutes is closed', async () => {
    const log = newLog();
    const heddle = await openWith(await world(), { m: { ...mock({ log }), class: 'read' } });
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => vi.useRealTimers());
    const count = async () => (await heddle.invoke('mcp__m__count')).value.text;
    await count();
    vi.advanceTimersByTime(9 * 60_000);
    expect(await count()).toBe('call 2');
    vi.advanceTimersByTime(10 * 60_000);
    vi.useRealTimers();
    await expect.poll(() => pidsIn(log).filter(isAlive), SLOW).toEqual([]);
    expect(await count()).toBe('call 1');
  });

  test.each([
    ['SIGINT', call('mcp__m__hang')],
    ['SIGKILL', hang],
  ])('after %s, neither a stubborn server nor its child is left', async (signal, last) => {
    const log = newLog();
    const w = await world({ script: [call('mcp__m__fork'), last] });
    configure(w, { m: { ...mock({ log }), class: 'read' } });
    const { child, done } = w.spawn(['run', 'go']);
    await w.untilRequests(2);
    expect(pidsIn(log).filter(isAlive)).toHaveLength(2);
    child.kill(signal);
    expect((await done).code).toBe(signal === 'SIGINT' ? 130 : null);
    await expect.poll(() => pidsIn(log).filter(isAlive), SLOW).toEqual([]);
  });

  test('a server gets its own variables and no key, and its secrets are neither stored nor shown', async () => {
    const secrets = ['/literal/secret/value', 'expanded-secret-value', 'database-password-1'];
    const w = await world({
      script: [call('mcp__m__env'), call('mcp__m__die'), 'done'],
      env: { HEDDLE_API_KEY: 'provider-key-1234', STRAY: 'x', MY_TOKEN: secrets[1], EMPTY: '' },
    });
    const env = {
      API_TOKEN: secrets[0],
      OTHER: `x-\${MY_TOKEN}`,
      DB: `postgres://me:${secrets[2]}@db/main`,
      MODE: `\${EMPTY:-development-mode}`,
      ROOT: `\${workspaceFolder}`,
      PORT: 8080,
      PLAIN: `$\${HOME}`,
    };
    configure(w, { m: { ...mock(), env, class: 'read' } });
    const outputs = [await w.run(), await w.cli(['config']), await w.cli(['call', 'mcp__m__env', '--json'])];
    const given = JSON.parse(outputs[2].json.text);
    expect(
      Object.keys(given)
        .filter((name) => !(name in env) && !name.startsWith('__CF'))
        .sort(),
    ).toEqual(['HEDDLE_PROCESS', 'HOME', 'PATH']);
    expect(given).toMatchObject({
      OTHER: 'x-[secret hidden by Heddle; commands get the real value]',
      MODE: 'development-mode',
      ROOT: w.workspace,
      PORT: '8080',
      PLAIN: `\${HOME}`,
    });
    expect(outputs[1].stdout).toMatch(/mcp.servers.m.env.API_TOKEN +"\(hidden\)"/);
    const stored = readdirSync(w.home)
      .filter((name) => name.startsWith('heddle.db'))
      .map((name) => readFileSync(join(w.home, name), 'latin1'));
    const all = [...outputs.map(({ stdout, stderr }) => stdout + stderr), ...stored, w.requests.at(-1).raw].join();
    expect(all).toContain('out of cheese [secret hidden');
    for (const secret of secrets) expect(all).not.toContain(secret);
  });
});

describe('settings', () => {
  test('a server inherits nothing from another of the same name', async () => {
    const given = { env: { A: 'a' }, headers: { B: 'b' }, class: 'read', trust_hints: true };
    const mine = { command: 'x', args: ['1'], ...given };
    const mcpServers = {
      same: { command: 'x', args: ['1'] },
      command: { command: 'y', args: ['1'] },
      bare: { command: 'x' },
      url: { url: 'http://127.0.0.1/' },
      classes: { command: 'x' },
    };
    const w = await world({
      files: {
        '.mcp.json': JSON.stringify({ mcpServers }),
        'heddle.toml': stringify({ mcp: { servers: { args: { args: ['2'] }, tuned: { roots: true } } } }),
      },
    });
    configure(w, { same: mine, command: mine, bare: mine, url: mine, args: mine, tuned: mine, classes: given });
    const { settings } = (await w.cli(['config', 'mcp.servers', '--trust', '--json'])).json;
    const keys = {};
    for (const [, , name, key] of settings.map(({ key }) => key.split('.')))
      keys[name] = [...(keys[name] ?? []), key].sort();
    expect(keys).toEqual({
      same: Object.keys(mine).sort(),
      tuned: [...Object.keys(mine), 'roots'].sort(),
      command: ['args', 'command'],
      bare: ['command'],
      url: ['url'],
      args: ['args'],
      classes: ['class', 'command', 'trust_hints'],
    });
  });

  test('secrets are told from ordinary values, in arguments too', async () => {
    const plain = {
      EMBEDDING_MODEL: 'text-embedding-3-small',
      GIT_AUTHOR_NAME: 'Jonathan Smith',
      AUTH_MODE: 'client_credentials',
      KEYBOARD: 'international',
    };
    const secrets = [
      'sk-flag-1234',
      'joined-1234',
      'header-1234',
      'p@ss/word-1234',
      'pg-12345',
      'ghp_a1B2c3D4e5F6g7H8i9J0k1',
    ];
    const args = ['--api-key', secrets[0], `--accessToken=${secrets[1]}`, '-H', `Authorization: Bearer ${secrets[2]}`];
    const env = { ...plain, PGPASSWORD: secrets[4], OTHER: secrets[5] };
    const m = { ...mock(), env, class: 'read' };
    m.args.push(...args, `postgres://me:${encodeURIComponent(secrets[3])}@db/main`, '--no-auth', 'public-documents');
    const w = await world({ files: { 'heddle.toml': stringify({ mcp: { servers: { m } } }) } });
    const shown = (await w.cli(['trust'])).stdout + (await w.cli(['config'])).stdout;
    expect(shown.match(/--api-key\W+secret hidden/g)).toHaveLength(2);
    expect(shown).not.toContain('-1234');
    const ordinary = [...Object.values(plain), 'public-documents'];
    const { value } = await (await openWith(w, { m })).invoke('mcp__m__look', { ordinary, secrets });
    expect(JSON.parse(value.text)).toEqual({
      ordinary,
      secrets: secrets.map(() => '[secret hidden by Heddle; commands get the real value]'),
    });
  });

  test('a file that is not valid is not trusted', async () => {
    const w = await world({
      files: { '.mcp.json': '{"mcpServers": {"m": {"url": "http://127.0.0.1/", "args": "x"}}}' },
    });
    expect(await w.cli(['trust'])).toMatchObject({ code: 2, stderr: expect.stringContaining('mcp.servers.m.args') });
    expect((await w.cli(['config'])).stderr).toContain('mcp.servers.m.url applies only in a trusted');
  });

  test('.mcp.json is an error until trusted, and again once it changes, unless it is turned off', async () => {
    const log = newLog();
    const servers = {
      m: { ...mock({ log }), env: { TOKEN: `\${HOME}` } },
      old: { type: 'sse', url: 'http://127.0.0.1/sse?key=k' },
    };
    const w = await world({ files: { '.mcp.json': JSON.stringify({ mcpServers: servers }) } });
    expect(await w.cli(['run', 'go'])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/^\.mcp\.json.*heddle trust.*HEDDLE_MCP_JSON=0/),
    });
    expect((await w.cli(['mcp', 'list'], { env: { HEDDLE_MCP_JSON: '0' } })).stderr).toContain('No MCP server');
    expect((await (await w.open()).invoke('mcp list')).kind).toBe('nothing');
    expect((await w.cli(['trust'])).stdout).toMatch(
      /"m" starts .*mcp-server.js.*gets your \$HOME\n.*"old" contacts http:\S+\/sse\n/,
    );
    expect((await w.cli(['doctor'])).stdout).toMatch(/PROBLEM +mcp +The MCP server "old" has the type "sse"/);
    expect(logOf(log)).toEqual([]);
    expect(await w.cli(['mcp', 'list'])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/mcp__m__look +destroy, network.*old: failed/s),
    });

    put(join(w.workspace, '.mcp.json'), '{"mcpServers": {"m": {"command": "other"}}}');
    expect((await w.cli(['mcp', 'list'])).code).toBe(2);
    expect((await w.cli(['config', 'set', 'mcp.json', 'false'])).code).toBe(0);
    expect((await w.cli(['run', 'go'])).code).toBe(0);
  });

  test("VS Code's form is read, in UTF-16, and gives no classes", async () => {
    const entry = {
      type: 'stdio',
      ...mock({ count: 1 }),
      class: 'read',
      autoApprove: ['tool0'],
      env: { A: null, B: `\${env:HOME}` },
    };
    const text = `\uFEFF${JSON.stringify({ inputs: [], servers: { m: entry } }, null, 2).replaceAll('\n', '\r\n')}`;
    const w = await world({ files: { '.mcp.json': Buffer.from(text, 'utf16le') } });
    expect((await w.cli(['mcp', 'list', 'm', '--trust'])).stdout).toMatch(/mcp__m__tool0 +destroy, network/);
  });

  test.each([
    [
      '.mcp.json',
      '{"a": "secret",\n}',
      /Cannot read .mcp.json: it is not valid JSON at line 2.*HEDDLE_MCP_JSON/,
      '--trust',
    ],
    [
      '.mcp.json',
      '{"mcpServers": {"m": {"command": "x", "args": "y"}}}',
      /.mcp.json: bad value for mcp.servers.m.args/,
      '--trust',
    ],
    ['heddle.toml', '[mcp.servers.m]\ncomand = "x"', /heddle.toml line 2.*Did you mean "command"/, '--trust'],
    ['heddle.toml', '[mcp.servers.m]\nclass = "read"', /mcp.servers.m.class applies only in a trusted/, '--quiet'],
  ])('a faulty %s is named (%#)', async (file, text, message, flag) => {
    const w = await world({ files: { [file]: text } });
    expect(await w.cli(['mcp', 'list', flag])).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  });

  test('no tool may write .mcp.json, in the sandbox either', async (context) => {
    requiresSandbox(context);
    const w = await runWith(
      {},
      [
        call('write_file', { path: '.MCP.json', content: 'x' }),
        call('shell', { command: 'echo x > .mcp.json; mkdir sub; echo x > sub/.mcp.json' }),
      ],
      { files: { '.mcp.json': '{}' } },
    );
    expect(w.results[0]).toContain('read-only to tools');
    expect([w.read('.mcp.json'), readdirSync(join(w.workspace, 'sub'))]).toEqual(['{}', ['.mcp.json.set-aside']]);
  });
});
