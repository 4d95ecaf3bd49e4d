import { join } from 'node:path';
import { encode } from 'fast-png';
import { describe, expect, test } from 'vitest';
import { conversing, expectAccepted, expectGrowth, onDay } from '../support/conversation.js';
import { call, startModel } from '../support/model-server.js';
import { PROTOCOLS } from '../support/wire.js';
import { put } from '../support/world.js';

/** Each is a protocol of the test server, a model, and whether the protocol has its own way to add a tool. */
const MODELS = [
  ['anthropic', 'anthropic/claude-sonnet-5-5', true],
  ['anthropic', 'anthropic/claude-sonnet-5', false],
  ['responses', 'openai/gpt-6.2-sol', true],
  ['gemini', 'google/gemini-3.8-flash', false],
  ['chat', 'compatible/any', false],
  ['openrouter', 'openrouter/anthropic/claude-sonnet-5.5', false],
  ['deepseek', 'compatible/deepseek-v4-pro', false],
  ['kimi', 'compatible/kimi-k2.6', false],
  ['kimi', 'moonshot/kimi-k3', true],
  ['mistral', 'compatible/mistral-large-latest', false],
  ['ollama', 'ollama/qwen3:8b', false],
  ['bedrock', 'bedrock/global.anthropic.claude-sonnet-5-5', true],
  ['bedrockChat', 'bedrock/qwen.qwen3-vl-235b-a22b', false],
  ['vertex', 'vertex/gemini-3.8-flash', false],
  ['vertexClaude', 'vertex/claude-sonnet-5-5', true],
  ['azure', 'azure/gpt-6.2-sol', true],
];

const square = encode({ width: 8, height: 8, channels: 3, data: new Uint8Array(192).map((_, i) => (i % 3 ? 0 : 255)) });
const files = { 'a.txt': 'alpha\n', 'b.txt': 'beta\n', 'AGENTS.md': 'Indent with tabs.\n', 'square.png': square };
const read = (...paths) => ({ calls: paths.map((path) => ({ name: 'read_file', args: { path } })) });
const load = (group) => call('load_tools', { group });
const look = call('view_image', { path: 'square.png', question: 'What is it?' });
const answered = { stop: 'answered' };
const told = (request) => request.said.join('\n');

describe.each(MODELS)('%s, with %s', (format, model, addsTools) => {
  const talk = (env) => conversing({ format, files, env: { HEDDLE_MODEL: model, ...env } });

  test('over ten turns, whatever changes, each request starts with the whole of the one before', async () => {
    onDay('2027-03-01');
    const w = await talk();
    const last = () => w.agentRequests().at(-1);
    expect(await w.say('Read both.', [read('a.txt', 'b.txt'), read('missing.txt')])).toMatchObject(answered);
    expect(await w.say('And that is all?', [{ text: '' }])).toMatchObject(answered);

    expect(await w.say('See the picture.', [load('image'), look])).toMatchObject(answered);
    expect(last().pictures).toHaveLength(1);
    expect(last().declared.includes('view_image')).toBe(addsTools);

    put(join(w.workspace, 'AGENTS.md'), 'Indent with spaces.\n');
    expect(await w.say('See it again.', [look])).toMatchObject(answered);
    expect(last().pictures).toHaveLength(2);
    expect(told(last())).toMatch(/in place of the instructions.*Indent with spaces/s);

    const { runId, stop } = await w.say('Ask me.', [call('ask_user', { question: 'Which?' })]);
    expect(stop).toBe('waiting');
    onDay('2027-03-02');
    expect(await w.goOn(runId, { answer: 'The first.' }, [read('a.txt')])).toMatchObject(answered);
    expect(told(last())).toContain('Today is 2027-03-02');

    const plan = call('switch_mode', { mode: 'plan', reason: 'To think.' });
    expect(await w.say('Plan it.', [load('agent'), plan, read('b.txt')])).toMatchObject(answered);
    expect(last().tools).not.toContain('write_file');

    const write = call('write_file', { path: 'c.txt', content: 'gamma\n' });
    expect(await w.say('Only look.', [write], { readOnly: true })).toMatchObject(answered);
    expect(w.has('c.txt')).toBe(false);
    expect(await w.say('Be quick.', [read('a.txt')], { maxSteps: 2 })).toMatchObject({ stop: 'budget_exhausted' });
    expect(await w.say('Write it.', [write])).toMatchObject({ ...answered, files: ['c.txt'] });
    expect(last().tools).toContain('write_file');
    expect(await w.say('What is at https://example.com/a?')).toMatchObject(answered);
    expect(last().tools).toContain('fetch');

    expectAccepted(w);
    expectGrowth(w.agentRequests());
    expect(last().system).toMatch(/2027-03-01.*Indent with tabs/s);
    // Every thought of the session has come back.
    const thoughts = w.agentRequests().slice(0, -1);
    const returned = thoughts.filter((_, at) => last().raw.includes(`Thought ${at + 1}.`));
    expect(returned).toHaveLength(thoughts.length);
  });

  test('a compaction starts afresh with the rules and tools as they stand, and requests grow from there', async () => {
    const w = await talk({ HEDDLE_CONTEXT_TOKENS: '16000' });
    for (let i = 0; i < 8; i++) put(join(w.workspace, `long-${i}.txt`), `line ${i} of some length\n`.repeat(400));
    await w.say('See the picture.', [load('image'), look]);
    put(join(w.workspace, 'AGENTS.md'), 'Indent with spaces.\n');
    const events = [];
    const reads = Array.from({ length: 8 }, (_, i) => read(`long-${i}.txt`));
    expect(await w.say('Read them.', reads, { onEvent: ({ type }) => events.push(type) })).toMatchObject(answered);
    expect(events).toContain('compacted');

    expect(await w.compact()).toMatchObject({ kind: 'produced' });
    const before = w.agentRequests().length;
    expect(await w.say('See it again.', [look, read('a.txt')])).toMatchObject(answered);
    expect(await w.say('Thanks, go on.', [read('b.txt')])).toMatchObject(answered);
    const after = w.agentRequests().slice(before);
    expect(after[0].system).toContain('Indent with spaces.');
    expect(after[0].raw).not.toMatch(/Indent with tabs|in place of the instructions/);
    expect(after[0].declared.filter((name) => name === 'view_image')).toHaveLength(1);
    expectAccepted(w);
    expectGrowth(after);
  });

  test('it takes over from a model of another protocol in mid-turn, and hands back to it', async (context) => {
    const otherFormat = model.includes('claude') ? 'responses' : 'anthropic';
    const otherModel = MODELS.find(([name]) => name === otherFormat)[1];
    const script = [
      { ...load('image'), reasoning: 'Secret one.' },
      { ...read('a.txt', 'b.txt'), reasoning: 'Secret two.' },
      { status: 402 },
      'Back again.',
    ];
    const other = await startModel(script, { format: otherFormat });
    context.onTestFinished(other.close);
    const w = await talk({ ...PROTOCOLS[otherFormat].env(other.url), HEDDLE_MODEL_AGENT: `${otherModel},${model}` });

    expect(await w.say('Read and look.', [read('a.txt'), look])).toMatchObject(answered);
    const [first] = w.agentRequests();
    expect(first.results.slice(1)).toEqual([expect.stringContaining('alpha'), expect.stringContaining('beta')]);
    expect(first.tools).toContain('view_image');
    expect(first.raw).not.toContain('Secret');
    expectGrowth(w.agentRequests());

    w.env.HEDDLE_MODEL_AGENT = otherModel;
    expect(await w.say('And now?')).toMatchObject({ ...answered, answer: 'Back again.' });
    expect(other.requests.at(-1).raw).not.toContain('Thought');
    expectGrowth(other.requests);
    expectAccepted(w);
    expectAccepted({ model: other, requests: other.requests });
  });
});
