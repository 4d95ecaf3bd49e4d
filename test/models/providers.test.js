import { connect } from 'node:net';
import * as fc from 'fast-check';
import { definePack, produced } from 'heddle';
import { describe, expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { bracketedSpans, parseLoosely } from '../../src/lib/json.ts';
import { call, listen, sse } from '../support/model-server.js';
import { tool } from '../support/pack.js';
import { FORMATS } from '../support/wire.js';
import { put, world } from '../support/world.js';

const files = { a: 'alpha', b: 'beta' };
const now = { 'retry-after': '0' };

describe('calls', () => {
  const finishes = [undefined, 'length'];
  test.each(['chat', 'responses', 'anthropic'].flatMap((format) => finishes.map((finish) => [format, finish])))(
    'cut-off arguments are never run (%s, finish %s)',
    async (format, finish) => {
      const w = await world({
        format,
        script: [{ ...call('write_file', '{"path":"a","content":"hel'), finish }, 'done'],
      });
      expect((await w.run()).code).toBe(0);
      expect([w.requests[1].results, w.has('a')]).toEqual([[expect.stringContaining('cut off')], false]);
    },
  );

  test.each([
    ['share index 0', (path) => ({ index: 0, id: `id_${path}` })],
    ['have no id', (_, index) => ({ index })],
    ['have neither an id nor an index of their own', () => ({ index: 0 })],
    ['share an id', (_, index) => ({ index, id: 'same' })],
  ])('two streamed calls that %s are two calls', async (_, label) => {
    const chunks = ['a', 'b'].map((path, index) => ({
      choices: [
        {
          delta: {
            tool_calls: [{ ...label(path, index), function: { name: 'read_file', arguments: `{"path":"${path}"}` } }],
          },
        },
      ],
    }));
    const twice = {
      raw: (response) => response.end(sse([...chunks, { choices: [{ delta: {}, finish_reason: 'tool_calls' }] }])),
    };
    const w = await world({ files, script: [twice, twice, 'done'] });
    await w.run();
    expect(w.requests[2].results).toEqual(['alpha', 'beta', 'alpha', 'beta']);
  });

  const json = '{"name": "append", "arguments": {"line": "x"}}';

  test.each([
    `<tool_call>\n${json}\n</tool_call>`,
    `<tool_call>${json}`,
    `<tool_call><tool_call>${json}</tool_call>\n<tool_call>${json}</tool_call>`,
    `<think>Hm.</think><tool_call>${json.replaceAll('"', "'")}</tool_call>`,
    `[TOOL_CALLS][${json}]`,
    json.replace('arguments', 'parameters'),
  ])('a call written as text is run, once: %j', async (text) => {
    const w = await world({ pack: true, script: [text, 'done'] });
    expect([(await w.run()).result.answer, w.read('log.txt'), w.requests[1].results]).toEqual([
      'done',
      'x\n',
      ['appended x'],
    ]);
  });

  test.each([
    '<tool_call>{"name": "append", "arguments": {"line": "x',
    `I could use <tool_call>${json}</tool_call> for that.`,
    '<tool_call><function=append><parameter=line>x</parameter></function></tool_call>',
    "append(line='x')",
    `\`\`\`json\n${json}\n\`\`\``,
  ])('a doubtful one is corrected, and is neither run nor the answer: %j', async (text) => {
    const w = await world({ pack: true, script: [text] });
    expect([(await w.run()).result, w.has('log.txt')]).toMatchObject([{ stop: 'no_decision', answer: '' }, false]);
    expect(w.requests[1].said.at(-1)).toContain('wrote a tool call as text');
  });

  test.each([
    `Like this:\n\`\`\`\n<tool_call>${json}</tool_call>\n\`\`\``,
    `Write \`<tool_call>${json}\`.`,
    'The <tool_call> tag wraps a call.',
    '{"name": "Ada", "age": 36}',
  ])('an example is the answer, and is not run: %j', async (text) => {
    const w = await world({ pack: true, script: [text] });
    expect([(await w.run()).result.answer, w.has('log.txt')]).toEqual([text, false]);
  });

  test('JSON is found whole among prose, and never in a text that was cut short', async () => {
    const property = fc.asyncProperty(
      fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 })),
      fc.nat(),
      async (value, cut) => {
        const text = JSON.stringify(value);
        expect(bracketedSpans(`It's this: ${text} - that's all`).map((span) => span.text)).toEqual([text]);
        for (const span of bracketedSpans(text.slice(0, cut % text.length)))
          expect(await parseLoosely(span)).toBeUndefined();
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test.each(Object.keys(FORMATS))(
    'a schema with $ref and anyOf is adapted for %s, and arguments are held to the original',
    async (format) => {
      const node = z.strictObject({
        size: z.union([z.int(), z.literal('big')]),
        get children() {
          return z.array(node).nullish();
        },
      });
      const plant = tool('plant', ['read'], () => produced('planted'), { tree: node });
      const w = await world({
        script: [
          call('plant', { tree: { size: 1, children: [{ size: 'tiny' }] } }),
          call('plant', { tree: { size: 'big' } }),
          'done',
        ],
      });
      const { provider } = FORMATS[format];
      const config = {
        models: { default: `${provider}/scripted` },
        providers: { [provider]: { base_url: w.model.url, api_key: 'k' } },
      };
      await (await w.open({ config, tools: ['plant'], packs: [definePack({ name: 'p', commands: [plant] })] })).run(
        'go',
      );
      const sent = JSON.stringify(w.requests[0].body.tools);
      expect([sent.includes('$ref'), sent.includes('"big"')]).toEqual([
        format === 'anthropic' || format === 'responses',
        true,
      ]);
      expect(w.requests[2].results).toEqual([expect.stringContaining('tree.children.0.size'), 'planted']);
    },
  );
});

describe('signatures', () => {
  test.each(['anthropic', 'responses', 'gemini'])(
    '%s gets its own back after a restart, and no other model sees them',
    async (format) => {
      const signed = { reasoning: 'private thought', signature: 'SIG+/=1', ...call('ask_user', { question: 'Go?' }) };
      const w = await world({ format, script: [signed, 'done'] });
      await w.run('--session', 's');
      await w.resume('--answer', 'yes');
      const { body, raw } = w.requests[1];
      expect(raw).toContain('SIG+/=1');
      if (format === 'gemini')
        expect(body.contents[1].parts.at(-1)).toMatchObject({
          functionCall: { name: 'ask_user' },
          thoughtSignature: 'SIG+/=1',
        });
      if (format === 'anthropic')
        expect(body.messages[1].content[0]).toEqual({
          type: 'thinking',
          thinking: 'private thought',
          signature: 'SIG+/=1',
        });

      expect((await w.run('--session', 's', '--model', `${FORMATS[format].provider}/another`)).code).toBe(0);
      expect(w.requests[2].results).toEqual(['yes']);
      expect(w.requests[2].raw).not.toMatch(/SIG|private thought/);
    },
  );
});

describe('faults', () => {
  test.each(Object.keys(FORMATS))(
    'a %s stream that closes early is retried, and its text is discarded',
    async (format) => {
      const early = (close) => ({
        text: 'Wrong half',
        raw: (response, events) => response.write(sse(events.slice(0, -2)), () => response[close]()),
      });
      const w = await world({ format, script: [early('end'), early('destroy'), 'Whole.'] });
      const { events, result } = await w.run();
      expect(result).toMatchObject({ stop: 'answered', answer: 'Whole.', usage: { modelCalls: 3 } });
      expect(events.map(({ type }) => type)).toContain('text.discarded');
    },
  );

  test.each([
    ['chat', ': keep-alive\n\n'],
    ['chat', sse([{ choices: [{ delta: { content: '' } }] }])],
    ['anthropic', sse([{ type: 'ping' }])],
    ['responses', sse([{ type: 'keepalive' }])],
  ])('a %s stream of keep-alives (%j) is retried after the idle limit', async (format, beat) => {
    const raw = (response) => {
      const timer = setInterval(() => response.write(beat), 20);
      response.on('close', () => clearInterval(timer));
    };
    const w = await world({ format, script: [{ raw }, 'Whole.'] });
    put(`${w.home}/config.toml`, '[models]\nidle_seconds = 1');
    expect((await w.run()).result.answer).toBe('Whole.');
  });

  test('a short Retry-After is waited out, and said', async () => {
    const w = await world({ script: [{ status: 429, headers: { 'retry-after': '2' } }, 'done'] });
    expect((await w.cli(['run', 'go'])).stderr).toContain('is rate limited. Trying again in 2 s.');
    expect(w.requests[1].at - w.requests[0].at).toBeGreaterThanOrEqual(1990);
  });

  test.each([
    [{ headers: { 'retry-after': '86400' } }],
    [{ headers: { 'retry-after': new Date(Date.now() + 86_400_000).toUTCString() } }],
    [{ error: { details: [{ retryDelay: '86400s' }] } }],
  ])('a long one (%j) stops the run resumably, and says until when', async (reply) => {
    const w = await world({ script: [{ status: 429, ...reply }, 'done'] });
    const { result } = await w.run();
    expect(result).toMatchObject({
      stop: 'failed',
      cause: { code: 'rate_limited', message: expect.stringMatching(/until \d{4}-\d\d-\d\d \d\d:\d\d/) },
    });
    expect([w.requests.length, (await w.resume()).result.stop]).toEqual([1, 'answered']);
  });

  test.each([
    [408, {}, 'unavailable', 3],
    [500, {}, 'unavailable', 3],
    [529, { type: 'overloaded_error' }, 'unavailable', 3],
    [429, { type: 'rate_limit_error' }, 'rate_limited', 3],
    [402, { metadata: { limit_source: 'openrouter_in_flight_budget' } }, 'rate_limited', 3],
    [429, { type: 'insufficient_quota' }, 'out_of_credit', 1],
    [429, { details: { error_code: 'enforced_spend_limit_reached' } }, 'out_of_credit', 1],
    [400, { message: 'API key not valid. Please pass a valid API key.' }, 'unauthorized', 1],
    [400, { message: 'prompt is too long: 250000 tokens > 200000 maximum' }, 'context_overflow', 1],
    [413, {}, 'context_overflow', 1],
    [404, {}, 'model_not_found', 1],
    [400, {}, 'request_rejected', 1],
  ])('HTTP %i with %j is %s, after %i requests', async (status, error, code, requests) => {
    const w = await world({ script: [{ status, error, headers: now }] });
    const { cause } = await (await w.open({ config: { models: { retries: 2 } } })).run('go');
    expect([cause.code, w.requests.length]).toEqual([code, requests]);
  });

  test('a server that counts far fewer tokens than were sent brings one warning', async () => {
    const reply = (input) => ({ ...call('read_file', { path: 'long' }), usage: input && { input } });
    const long = { long: 'Some ordinary words. '.repeat(1300) };
    const warnings = async (input) =>
      (await (await world({ files: long, script: [reply(input)] })).run('--max-steps', '4')).stderr.match(
        /cutting the prompt/g,
      );
    expect([await warnings(2048), await warnings()]).toEqual([['cutting the prompt'], null]);
  });

  test('HTTP_PROXY, HTTPS_PROXY and NO_PROXY are obeyed', async () => {
    const w = await world();
    const asked = [];
    const { port } = new URL(w.model.url);
    // Whatever is asked for, this proxy reaches only the test's own model server.
    const proxy = await listen((request, response) => {
      asked.push(new URL(request.url).host);
      response.writeHead(403).end();
    });
    proxy.server.on('connect', (request, socket) => {
      asked.push(request.url);
      socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(connect(port, '127.0.0.1').on('error', () => {})).pipe(socket);
    });
    onTestFinished(proxy.close);
    put(`${w.home}/config.toml`, '[models]\nretries = 0');
    const through = async (env) => {
      asked.length = 0;
      await w.cli(['run', 'go'], { env });
      return [...new Set(asked)];
    };
    const target = `far.test:${port}`;
    expect(await through({ HTTP_PROXY: proxy.url, HEDDLE_BASE_URL: `http://${target}` })).toEqual([target]);
    expect(await through({ HTTPS_PROXY: proxy.url, HEDDLE_BASE_URL: `https://${target}` })).toEqual([target]);
    expect(
      await through({ https_proxy: proxy.url, HEDDLE_MODEL: 'local/auto', HF_ENDPOINT: `https://${target}` }),
    ).toEqual([target]);
    w.requests.length = 0;
    expect(await through({ HTTP_PROXY: proxy.url, NO_PROXY: 'example.com,127.0.0.1' })).toEqual([]);
    expect(w.requests).toHaveLength(1);
  });
});

describe('routing', () => {
  const models = (w) => w.requests.map(({ body }) => body.model);

  test('a chain fails over in mid-run, and later runs leave the failed model to cool down', async () => {
    const script = ({ body, results }, index) => {
      if (body.model === 'first' && index > 0) return { status: 429, headers: { 'retry-after': '86400' } };
      return results.length < 2 ? call('read_file', { path: 'a' }) : 'done';
    };
    const w = await world({ files, script, env: { HEDDLE_MODEL: 'compatible/first, compatible/second' } });
    const { code, stderr } = await w.run();
    expect([code, models(w)]).toEqual([0, ['first', 'first', 'second', 'second']]);
    expect(stderr).toMatch(/^Switching to compatible\/second\..*until \d{4}/);
    await w.run();
    expect(models(w).slice(4)).toEqual(['second', 'second', 'second']);
    expect((await w.cli(['route', 'agent', '--json'])).json.chain).toMatchObject([
      { model: 'compatible/first', health: 'cooldown', reason: 'rate_limited', outcomes: { ok: 1, rate_limited: 1 } },
      { model: 'compatible/second', health: 'ok', outcomes: { ok: 5 } },
    ]);
  });

  test("a provider's outage opens its breaker for all of its models, and one success closes it", async () => {
    let down = true;
    const w = await world({
      script: ({ provider }) => (provider === 'compatible' && down ? { status: 503, headers: now } : 'done'),
    });
    const env = { ...FORMATS.anthropic.env(w.model.url), HEDDLE_MODEL: 'compatible/a,compatible/b,anthropic/c' };
    await w.cli(['run', 'go'], { env });
    expect(models(w)).toEqual(['a', 'a', 'a', 'b', 'b', 'c']);
    const untried = { ...env, HEDDLE_MODEL: 'compatible/untried,anthropic/c' };
    await w.cli(['run', 'go'], { env: untried });
    expect(models(w).slice(6)).toEqual(['c']);
    expect((await w.cli(['route'], { env: untried })).stdout).toMatch(/compatible\/untried .* breaker until/);
    down = false;
    expect((await w.run()).code).toBe(0);
    expect((await w.cli(['route', '--json'], { env: untried })).json.chain[0].health).toBe('ok');
  });

  test('a broken fallback does not cost a run that the first model would have finished', async () => {
    const w = await world({
      script: ({ body }, index) =>
        body.model === 'b' ? { status: 401 } : index < 5 ? { status: 503, headers: now } : 'done',
    });
    expect([(await w.run('--model', 'compatible/a,compatible/b')).code, models(w).join('')]).toEqual([0, 'aaabaa']);
  });

  test('the last call of a budget goes to the fallback, not to the model that is failing', async () => {
    const w = await world({ script: ({ body }) => (body.model === 'a' ? { status: 503, headers: now } : 'Saved.') });
    expect((await w.run('--model', 'compatible/a,compatible/b', '--max-calls', '3')).result.answer).toBe('Saved.');
  });

  test('a model that is not ready is left out before the run starts, with no request to find that out', async () => {
    const w = await world();
    const { code, stderr } = await w.run('--model', 'openai/keyless,compatible/ready');
    expect([code, models(w), w.model.heads]).toEqual([0, ['ready'], []]);
    expect(stderr).toMatch(/Leaving openai\/keyless out.*OPENAI_API_KEY/);
  });
});
