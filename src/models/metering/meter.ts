import { type Context, defineContextKey, messageOf } from '../../kernel/index.ts';
import { formatCount } from '../../lib/format.ts';
import { once } from '../../lib/once.ts';
import { sum } from '../../lib/statistics.ts';
import { nowMs } from '../../lib/time.ts';
import { tokensIn } from '../../lib/tokens.ts';
import {
  type ChatRole,
  type Message,
  type ModelCall,
  mediaOf,
  type Part,
  textOf,
  textsOf,
  warning,
} from '../../protocol/index.ts';
import { costOf, type Facts } from '../catalog/facts.ts';
import { type ChatRequest, type Delta, type Model, ModelError, type Reply } from '../provider.ts';
import { type Allowance, CostLimit } from './cost-limit.ts';

/** Bound by whoever owns a budget, and told of every model request in its scope. */
export interface Meter {
  /** Set if there is a limit in dollars. */
  readonly allowance?: Allowance;
  /** Throws to refuse the request. */
  before(call: Pick<ModelCall, 'role' | 'model'>): Promise<void>;
  after(call: ModelCall): void;
}

/** Bind it in a scope to count, limit or refuse that scope's model requests. */
export const Meter = defineContextKey<Meter>('Meter');

/** Below this, a server's count says too little to judge by. */
const MIN_JUDGED_TOKENS = 2000;

/** About what vendors count for a picture of the largest size that Heddle sends. */
export const PICTURE_TOKENS = 1600;

/** Errs on the side of too many tokens. */
export const BYTES_PER_TOKEN = 3;

const withoutReasoning = (parts: readonly Part[]) => parts.filter(({ type }) => type !== 'reasoning');

/** Kept for each message, since every step goes through the whole conversation. */
const contentOf = once(({ parts }: Message) => ({
  texts: textsOf(withoutReasoning(parts)),
  bytes: sum(textsOf(parts), (text) => Buffer.byteLength(text)),
  mediaTokens: PICTURE_TOKENS * mediaOf(parts).length,
}));

const withText = once((message: Message) => ({ ...message, text: textOf(message.parts) }));

const promptTexts = ({ system, messages }: ChatRequest) => [
  system,
  ...messages.flatMap((sent) => contentOf(sent).texts),
];

const total = ({ messages }: ChatRequest, of: 'bytes' | 'mediaTokens') =>
  sum(messages, (message) => contentOf(message)[of]);

/** All that a vendor may count, the tools and the returned reasoning too. */
function promptTokensAtMost(request: ChatRequest): number {
  const { system, tools, schema } = request;
  const bytes = Buffer.byteLength(system + JSON.stringify([tools, schema])) + total(request, 'bytes');
  return Math.ceil(bytes / BYTES_PER_TOKEN) + total(request, 'mediaTokens');
}

type Bill = Pick<ModelCall, 'usage' | 'costUsd' | 'inputPrice'>;

/** The one point that every request passes, to be counted and priced. */
export async function metered<T>(
  ctx: Context,
  call: Pick<ModelCall, 'role' | 'model'>,
  work: { signal: AbortSignal; request(): Promise<T>; bill(reply: T): Bill; costOfFailure?(): number | undefined },
): Promise<T> {
  const meter = ctx.bound(Meter);
  await meter?.before(call);
  const started = nowMs();
  const ms = () => Math.round(nowMs() - started);
  let reply: T;
  try {
    reply = await work.request();
  } catch (error) {
    const code = work.signal.aborted ? 'cancelled' : error instanceof ModelError ? error.code : 'error';
    meter?.after({ ...call, ms: ms(), costUsd: work.costOfFailure?.(), error: { code, message: messageOf(error) } });
    throw error;
  }
  meter?.after({ ...call, ms: ms(), ...work.bill(reply) });
  return reply;
}

/** Some servers drop the start of a long prompt in silence. Gives the tokens that were sent, if far fewer were counted. */
function sentIfTruncated(texts: readonly string[], counted: number): number | undefined {
  const isFarMore = (sent: number) => sent >= MIN_JUDGED_TOKENS && sent > counted * 2;
  if (!isFarMore(tokensIn(texts))) return undefined;
  // A run of one character, such as indentation, takes few tokens.
  const sent = tokensIn(texts.map((text) => text.replace(/(.)\1{3,}/gs, '$1$1')));
  return isFarMore(sent) ? sent : undefined;
}

/** A chat model's `generate`, with each request metered and kept within any limit in dollars. */
export function meteredGenerate(model: Model, facts: Facts) {
  const limit = new CostLimit(facts);
  let hasWarned = false;

  function warnIfTruncated(request: ChatRequest, counted: number | undefined, ctx: Context): void {
    const sent = counted && !hasWarned && sentIfTruncated(promptTexts(request), counted);
    if (!sent) return;
    hasWarned = true;
    const counts = `${model.id} counted ${formatCount(counted)} prompt tokens where about ${formatCount(sent)} were sent`;
    const advice = 'Raise the window on the server, or set HEDDLE_CONTEXT_TOKENS to the one that it has.';
    ctx.emit(warning(`${counts}, so its context window is probably cutting the prompt. ${advice}`));
  }

  return async (role: ChatRole, request: ChatRequest, ctx: Context): Promise<Reply> => {
    const streamed: string[] = [];
    const onDelta = (delta: Delta) => {
      streamed.push(delta.text);
      request.onDelta?.(delta);
    };
    const estimate = (said: readonly string[]) => ({
      inputTokens: tokensIn(promptTexts(request)) + total(request, 'mediaTokens'),
      outputTokens: tokensIn(said),
    });
    const allowance = ctx.bound(Meter)?.allowance;
    using reserved = allowance && (await limit.reserve(request, promptTokensAtMost(request), allowance));
    const messages = request.messages.map(withText);
    const call = { role, model: model.id };
    const reply = await metered(ctx, call, {
      signal: request.signal,
      request: () => model.generate({ ...request, messages, onDelta, maxOutputTokens: reserved?.maxOutputTokens }),
      bill: ({ usage, parts, costUsd }) => ({
        usage,
        // A limit in dollars must hold even with a server that reports no usage.
        costUsd: costUsd ?? costOf(usage ?? estimate(textsOf(withoutReasoning(parts))), facts),
        inputPrice: facts.input,
      }),
      // Vendors bill a reply that had begun, though its usage never arrives.
      costOfFailure: () => (streamed.length > 0 ? costOf(estimate(streamed), facts) : undefined),
    });
    reserved?.counted(reply.usage);
    warnIfTruncated(request, reply.usage?.inputTokens, ctx);
    return reply;
  };
}
