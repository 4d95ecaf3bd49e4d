import { writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import {
  type Context,
  type Event,
  findPlace,
  HeddleError,
  Meter,
  Models,
  type RunEvent,
  type RunResult,
  removeSession,
  textsOf,
  valueIfAny,
} from 'heddle/pack';
import { progressOf } from '../../../lib/progress.ts';
import { makeScratchIn, removeScratch } from '../../../lib/scratch.ts';
import { INSTRUCTIONS, type Plant, RESULT_FACTS, SAID_FACTS } from './planted-facts.ts';
import { ScriptedAgent } from './scripted-agent.ts';
import { scriptOf } from './session-script.ts';

const RECALLED_CHARACTERS = 4000;

const KINDS = {
  'Standing instructions': INSTRUCTIONS,
  'Facts that the user said': SAID_FACTS,
  'Facts in tool results': RESULT_FACTS,
};

async function call<Value>(name: string, given: object, ctx: Context): Promise<Value | undefined> {
  return valueIfAny(await ctx.invoke(name, given));
}

async function score(plants: readonly Plant[], request: string, session: string, ctx: Context) {
  const found = [];
  for (const { text, question: query } of plants) {
    const asked = { query, session, maxChars: RECALLED_CHARACTERS };
    const { passages = [] } = (await call<{ passages: { text: string }[] }>('recall', asked, ctx)) ?? {};
    found.push({ text, inRequest: request.includes(text), recalled: passages.some((hit) => hit.text.includes(text)) });
  }
  const lost = found.filter(({ inRequest, recalled }) => !inRequest && !recalled).map(({ text }) => text);
  return {
    planted: plants.length,
    inRequest: found.filter(({ inRequest }) => inRequest).length,
    recalled: found.filter(({ recalled }) => recalled).length,
    either: plants.length - lost.length,
    lost,
  };
}

interface Options {
  readonly turns: number;
  readonly window: number;
  readonly model?: string | false;
}

/** Drives a session through `run` and `recall`, as a user's would go. Only the agent's own replies are scripted. */
export async function evaluate({ turns, window, model: chosen }: Options, outer: Context) {
  const workspace = makeScratchIn(tmpdir(), 'heddle-compaction-');
  using _folder = { [Symbol.dispose]: () => removeScratch(workspace) };
  const session = basename(workspace);
  await using _session = { [Symbol.asyncDispose]: () => removeSession(session, outer) };

  const counts = { compactions: 0, modelCalls: 0, largestRequest: 0 };
  const meter: Meter = { before: async () => void counts.modelCalls++, after() {} };
  const flags = { values: { models: { fast: chosen || undefined } }, origin: () => '--model' };
  await using metered = outer.scope({ settings: [flags], bind: [[Meter, meter]] });
  const real = chosen === false ? undefined : await metered.require(Models);
  const model = (await real?.prepare('fast'))?.id ?? null;

  const agent = new ScriptedAgent(window, real);
  const warned = new Set<string>();
  function passOnOnce(raw: Event): void {
    const event = raw as RunEvent;
    if (event.type !== 'notice' || warned.has(event.message)) return;
    warned.add(event.message);
    outer.emit(event);
  }
  await using ctx = outer.scope({
    place: findPlace(workspace, workspace),
    bind: [[Models, agent]],
    onEvent(raw) {
      const event = raw as RunEvent;
      if (event.type === 'step') counts.largestRequest = Math.max(counts.largestRequest, event.context?.tokens ?? 0);
      if (event.type === 'compacted') counts.compactions++;
      if (real) passOnOnce(event);
    },
  });

  const advance = progressOf(outer, 'Talking', { count: turns, noun: 'turn' });
  for (const [done, turn] of scriptOf(turns).entries()) {
    agent.turn = turn;
    if (turn.file) writeFileSync(join(workspace, turn.file.path), turn.file.content);
    const result = await call<RunResult>('run', { goal: turn.said, session, verify: false }, ctx);
    ctx.signal.throwIfAborted();
    if (result?.cause) throw new HeddleError(result.cause.code, `Turn ${done + 1} failed. ${result.cause.message}`);
    advance();
  }

  const request = agent.last
    .flatMap((message) => ('parts' in message ? textsOf(message.parts) : message.text))
    .join('\n');
  const plants = [];
  for (const [kind, planted] of Object.entries(KINDS))
    plants.push({ kind, ...(await score(planted, request, session, ctx.with({ onEvent: passOnOnce }))) });
  return { turns, window, model, ...counts, plants };
}

export type Report = Awaited<ReturnType<typeof evaluate>>;
