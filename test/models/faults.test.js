import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { isAgent, isPicker, isSummariser, pickRightly } from '../support/long-session.js';
import { sse } from '../support/model-server.js';
import { put, root, world } from '../support/world.js';

/** An error exactly as a vendor words and wraps it. */
const fails = (status, body) => ({ status, body });
const streams = (...events) => ({ raw: (response) => response.end(sse(events)) });
const error = (message, more) => ({ error: { message, ...more } });
const modelsOf = ({ requests }) => requests.map(({ model }) => model);

const viaOpenRouter = (code, raw) => error('Provider returned error', { code, metadata: { raw, provider_name: 'Up' } });
/** As https://openrouter.ai/docs/api/reference/errors-and-debugging has it: the error comes beside the choices. */
const inMidStream = (fault) =>
  streams(
    { id: 'c', choices: [{ index: 0, delta: { content: 'Half' } }] },
    { id: 'c', ...fault, choices: [{ index: 0, delta: { content: '' }, finish_reason: 'error' }] },
  );
const TOO_LONG = JSON.stringify(error('prompt is too long: 208732 tokens > 200000 maximum'));

describe('a request that is too long', () => {
  test.each(
    Object.entries({
      xAI: fails(400, {
        error: "This model's maximum prompt length is 131072 but the request contains 537812 tokens.",
      }),
      Kimi: fails(400, error('Invalid request: Your request exceeded model token limit: 262144 (requested: 265424)')),
      Groq: fails(400, error('Please reduce the length of the messages or completion.')),
      "OpenAI, for a minute's allowance": fails(
        429,
        error('Request too large for gpt-4o in organization o on tokens per min (TPM): Limit 30000, Requested 50000.'),
      ),
      Anthropic: fails(400, error('input length and `max_tokens` exceed context limit: 198000 + 8192 > 200000')),
      Bedrock: fails(400, { message: 'Input is too long for requested model.' }),
      Vertex: fails(400, [
        error('The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).'),
      ]),
      Azure: fails(400, error('Your input exceeds the context window of this model.')),
      Mistral: fails(400, {
        message: 'Prompt contains 40000 tokens, too large for model with 32768 maximum context length',
      }),
      'DeepSeek and vLLM': fails(400, error("This model's maximum context length is 65536 tokens.")),
      OpenRouter: fails(400, error("This endpoint's maximum context length is 131072 tokens.")),
      'a provider behind OpenRouter': fails(400, viaOpenRouter(400, TOO_LONG)),
      'the same, in mid-stream': inMidStream(viaOpenRouter(502, TOO_LONG)),
      Cerebras: fails(413, ''),
      Together: fails(400, error("The input (9000 tokens) is longer than the model's context length (8192 tokens).")),
      'Z.ai': fails(400, error('Prompt exceeds max length', { code: '1261' })),
      'Z.ai, by another code': fails(400, error('tokens in request more than max tokens allowed', { code: '1210' })),
      'Z.ai, as a finish': streams({ choices: [{ delta: {}, finish_reason: 'model_context_window_exceeded' }] }),
      MiniMax: fails(400, error('invalid params, context window exceeds limit')),
      'llama.cpp': fails(400, error('the request exceeds the available context size, try increasing it')),
      'LM Studio': fails(400, {
        error: 'The number of tokens to keep from the initial prompt is greater than the context length',
      }),
      Ollama: fails(400, error('prompt too long; exceeded max context length by 100 tokens')),
    }),
  )('for %s is compacted', async (_, refusal) => {
    const script = (request, index) => {
      if (isSummariser(request)) return 'A summary.';
      return isPicker(request) ? pickRightly(request) : index === 0 ? refusal : 'done';
    };
    const w = await world({ script });
    const history = Array.from({ length: 8 }, (_, turn) => [
      { role: 'user', text: `Question ${turn}` },
      { role: 'assistant', text: 'Some ordinary words. '.repeat(400) },
    ]).flat();
    expect((await (await w.open()).run('go', { history })).answer).toBe('done');
    expect(w.requests.findLast(isAgent).raw.length).toBeLessThan(w.requests[0].raw.length * 0.8);
  });

  test("is not what Bedrock's throttling means", async () => {
    const w = await world({ script: [fails(429, { message: 'Too many tokens, please wait before trying again.' })] });
    expect((await (await w.open({ config: { models: { retries: 0 } } })).run('go')).cause.code).toBe('rate_limited');
  });
});

describe('an overload', () => {
  const env = { NODE_OPTIONS: `--import ${join(root, 'test/support/fast-waits.js')}` };
  const overloaded = { type: 'error', ...error('Overloaded', { type: 'overloaded_error' }) };
  const waited = (stderr) =>
    [...stderr.matchAll(/is overloaded\. Trying again in (\d+) s/g)].reduce((sum, [, s]) => sum + Number(s), 0);

  test.each([
    ['a 529', 'anthropic', fails(529, overloaded)],
    ['a 529 with a short Retry-After', 'anthropic', { ...fails(529, overloaded), headers: { 'retry-after': '1' } }],
    ['an error in the stream', 'anthropic', streams(overloaded)],
    ['a 503', 'gemini', fails(503, error('The model is overloaded.', { code: 503, status: 'UNAVAILABLE' }))],
  ])('that comes as %s is waited out for over a minute, and said', async (_, format, fault) => {
    const w = await world({ format, env, script: (_, index) => (index < 11 ? fault : 'done') });
    const { stdout, stderr } = await w.cli(['run', 'go']);
    expect(stdout).toBe('done\n');
    expect(waited(stderr)).toBeGreaterThan(60);
  });

  test('that does not end is given up, sooner if the user has set retries, as is any other fault', async () => {
    const requestsAfter = async (fault, config = '') => {
      const w = await world({ env, script: [fault] });
      put(join(w.home, 'config.toml'), config);
      expect((await w.run()).result.cause.code).toBe('unavailable');
      return w.requests.length;
    };
    expect(await requestsAfter(fails(529, overloaded))).toBe(19);
    expect(await requestsAfter(fails(529, overloaded), '[models]\nretries = 5')).toBe(6);
    expect(await requestsAfter(fails(500, error('Broken')))).toBe(6);
  });

  test('is not waited out past Ctrl-C or --timeout', async () => {
    const w = await world({ script: [{ ...fails(529, overloaded), headers: { 'retry-after': '55' } }] });
    const running = w.spawn(['run', 'go']);
    await expect.poll(running.output, { timeout: 20_000 }).toContain('is overloaded');
    running.child.kill('SIGINT');
    expect([(await running.done).code, w.requests.length]).toEqual([130, 1]);
    expect((await w.run('--timeout', '3')).result.stop).toBe('budget_exhausted');
    expect(w.requests.length).toBeLessThanOrEqual(2);
  });
});

describe('a refusal', () => {
  const filtered = { text: 'I will n', finish: 'filtered' };
  const refusalIn = (delta) => streams({ choices: [{ delta }] }, { choices: [{ delta: {}, finish_reason: 'stop' }] });
  const flagged = error('This content was flagged for possible cybersecurity risk.', { code: 'cyber_policy' });

  test.each([
    ["Anthropic's stop reason", 'anthropic', filtered, 'no_decision'],
    ["OpenAI's content filter", 'responses', filtered, 'no_decision'],
    ["OpenAI's refusal", 'chat', { text: 'No.', ...refusalIn({ refusal: 'No.' }) }, 'no_decision'],
    [
      "OpenAI's policy error in a stream",
      'responses',
      streams({ type: 'error', sequence_number: 0, error: { type: 'invalid_request', ...flagged.error } }),
      'failed',
    ],
    ["Gemini's block of a reply", 'gemini', filtered, 'no_decision'],
    ["Gemini's block of a prompt", 'gemini', streams({ promptFeedback: { blockReason: 'SAFETY' } }), 'no_decision'],
    ["Azure's 400", 'chat', fails(400, error('The response was filtered', { code: 'content_filter' })), 'failed'],
    ["OpenRouter's 403", 'chat', fails(403, error('m requires moderation on Up. Your input was flagged.')), 'failed'],
  ])('by %s goes to the next model, and ends the run if there is none', async (_, format, refusal, stop) => {
    const w = await world({ format, script: [refusal, 'done', refusal] });
    const [provider] = w.env.HEDDLE_MODEL.split('/');
    const { result, events } = await w.run('--model', `${provider}/a,${provider}/b`);
    expect([result.answer, modelsOf(w)]).toEqual(['done', ['a', 'b']]);
    expect(JSON.stringify(events)).toContain(`Switching to ${provider}/b`);
    expect(events.some(({ type }) => type === 'text.discarded')).toBe(refusal.text !== undefined);

    // It is of one conversation, so the model is not left to cool down.
    expect((await w.run('--model', `${provider}/a,${provider}/b`)).result).toMatchObject({
      stop,
      cause: { code: 'filtered' },
    });
    expect(modelsOf(w).slice(2)).toEqual(['a', 'b']);
  });

  test('of a request for JSON goes to the next model too', async () => {
    const env = { HEDDLE_TOOL_CALLING: 'structured', HEDDLE_MODEL: 'compatible/a,compatible/b' };
    const w = await world({ env, script: [filtered, '{"answer":"done"}'] });
    expect([(await w.run()).result.answer, modelsOf(w)]).toEqual(['done', ['a', 'b']]);
  });

  test('by the fallback sends the run back to a model that was only busy', async () => {
    const busy = { status: 503, headers: { 'retry-after': '0' } };
    const w = await world({ script: [busy, busy, busy, filtered, 'done'] });
    const { result } = await w.run('--model', 'compatible/a,compatible/b');
    expect([result.answer, modelsOf(w).join('')]).toEqual(['done', 'aaaba']);
  });
});

test.each([
  [
    'JSON as text',
    fails(400, viaOpenRouter(400, JSON.stringify(error('At most 1 image.')))),
    'request_rejected',
    'At most 1 image',
  ],
  [
    'JSON',
    fails(400, viaOpenRouter(400, error('Your credit balance is too low'))),
    'out_of_credit',
    'Your credit balance',
  ],
  ['plain words', fails(429, viaOpenRouter(429, 'm is rate-limited upstream')), 'rate_limited', 'm is rate-limited'],
  ['in mid-stream', inMidStream(viaOpenRouter(400, 'Bad signature')), 'request_rejected', 'Bad signature'],
])('the error of a provider behind OpenRouter, %s, is shown and sorted', async (_, fault, code, words) => {
  const w = await world({ script: [fault] });
  const { cause } = await (await w.open({ config: { models: { retries: 0 } } })).run('go');
  expect(cause).toMatchObject({ code, message: expect.stringContaining(`(Up: ${words}`) });
});
