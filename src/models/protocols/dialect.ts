import type { Facts } from '../catalog/facts.ts';
import type { Protocol } from '../providers/built-in-providers.ts';
import type { Endpoint } from '../providers/endpoint.ts';
import { type EffortControl, effortControlOf } from './effort.ts';

/**
 * What a request may hold that some servers of its protocol refuse, with the words by which they do. Gateways strip
 * beta headers, OpenAI gives summaries only to verified organisations, and some chat servers take no reasoning back.
 * Signed or encrypted reasoning is refused after a change of key or organisation.
 */
const REFUSALS = {
  returnedReasoning:
    /invalid \W*signature|invalid_encrypted_content|encrypted content.{0,200}could not be|(corrupted|invalid) thought.signature|thought.signature is not valid|reasoning_content.{0,80}(unsupported|not (allowed|permitted))|extra.{0,200}reasoning_content/is,
  summaries: /reasoning.summar|thinking\.display|include_?thoughts|thinking_?config/i,
  dropBlock: /block_binding|thinking-binding-controls/i,
  inlineTools: /inline-tools|tool_definition|tool_addition|additional_tools|role .?system.? is not|unexpected role/i,
  toolReferences: /mid-conversation|defer_loading|tool_addition|role .?system.? is not|unexpected role/i,
  cacheKey: /prompt_cache_key/i,
  streamOptions: /stream_options|include_usage/i,
};

type Extra = keyof typeof REFUSALS;

/** How one model is spoken to. */
export interface Dialect {
  readonly id: string;
  readonly protocol: Protocol;
  readonly extras: ReadonlySet<Extra>;
  readonly effort: EffortControl | undefined;
  /** It is a Claude that thinks with no effort set. Earlier ones think only if they are asked to. */
  readonly thinksUnasked: boolean;
  readonly isOpenRouter: boolean;
  /** Its reasoning is signed together with all that came before it. */
  readonly bindsReasoning: boolean;
  /** Each of its earlier steps must have the field for reasoning, even one that had none. */
  readonly needsReasoning: boolean;
  /** It is Claude behind OpenRouter, which caches only if asked to. */
  readonly asksForCache: boolean;
  /** Mistral's servers and chat templates take only ids of nine characters, and no user message after a result. */
  readonly isMistral: boolean;
  /** Its server sends a call only when it is whole, and nothing while the model composes it. */
  readonly holdsCalls: boolean;
  readonly contextTokens: number | undefined;
  /** Set where the protocol demands a limit that the package does not know. */
  readonly outputTokens: number | undefined;
  /** Set once a server has refused a limit that its protocol does not demand: it takes OpenAI's newer field, or none. */
  readonly outputField?: 'max_completion_tokens' | 'none';
}

/** Asked for when a model's limit is unknown. If that is too much, the refusal gives the limit. */
export const ASSUMED_OUTPUT_TOKENS = 32_000;
const MIN_OUTPUT_TOKENS = 1024;

/** As a number such as 5.5, from names such as `us.anthropic.claude-sonnet-5-5-v1:0`. Zero for any other model. */
function versionOf(family: RegExp, name: string): number {
  const [, major = 0, minor = 0] =
    new RegExp(`${family.source}(\\d)(?:[-.](\\d)(?!\\d))?(?!\\d)`, 'i').exec(name) ?? [];
  return Number(`${major}.${minor}`);
}

function extrasOf({ model: name, spec, protocol }: Endpoint, facts: Facts): Partial<Record<Extra, boolean>> {
  switch (protocol) {
    case 'anthropic': {
      const claude = versionOf(/claude-[a-z]+-/, name);
      const addsTools = claude >= 4.8 && versionOf(/claude-sonnet-/, name) !== 5;
      return {
        returnedReasoning: true,
        summaries: claude >= 4.6,
        dropBlock: claude >= 5.1,
        // The clouds take only a tool's name in a message, not its definition.
        inlineTools: addsTools && spec.protocol === 'anthropic',
        toolReferences: addsTools,
      };
    }
    case 'openai':
      return { returnedReasoning: true, summaries: true, inlineTools: true, cacheKey: true };
    case 'google':
      return { returnedReasoning: true, summaries: facts.reasoning ?? versionOf(/gemini-/, name) >= 2.5 };
    default:
      return {
        inlineTools: spec.addsToolsFor?.test(name),
        cacheKey: spec.takesCacheKey,
        streamOptions: protocol === 'chat',
        returnedReasoning: !spec.refusesReasoning,
      };
  }
}

export function dialectOf(endpoint: Endpoint, facts: Facts): Dialect {
  const { id, model: name, protocol } = endpoint;
  const isClaude = /claude/i.test(name);
  const isOpenRouter = endpoint.provider === 'openrouter' || endpoint.baseUrl.includes('//openrouter.ai/');
  const needsReasoning =
    !isOpenRouter && (facts.reasoning_field === 'reasoning_content' || /deepseek|kimi/i.test(name));
  const extras = Object.entries(extrasOf(endpoint, facts)).filter(([, isOn]) => isOn);
  const claude = versionOf(/claude-[a-z]+-/, name) || versionOf(/claude-/, name);
  return {
    id,
    protocol,
    effort: effortControlOf({ protocol, facts, claude, gemini: versionOf(/gemini-/, name), isOpenRouter }),
    thinksUnasked: claude >= 5,
    isOpenRouter,
    extras: new Set(extras.map(([extra]) => extra as Extra)),
    // A deployment of Claude may have any name.
    bindsReasoning: isClaude || (protocol === 'anthropic' && !needsReasoning),
    needsReasoning,
    asksForCache: isClaude && isOpenRouter,
    isMistral: /stral|mixtral/i.test(name),
    holdsCalls: protocol === 'google' || protocol === 'ollama' || endpoint.provider === 'ollama',
    contextTokens: facts.context_tokens,
    outputTokens:
      protocol === 'anthropic' ? (facts.output_tokens ?? (isClaude ? undefined : ASSUMED_OUTPUT_TOKENS)) : undefined,
  };
}

export const without = (dialect: Dialect, ...dropped: Extra[]): Dialect => ({
  ...dialect,
  extras: new Set([...dialect.extras].filter((extra) => !dropped.includes(extra))),
});

/** The dialect for a server that has just refused the limit on a reply that a budget asked for, if it has. */
export function afterRefusedLimit(dialect: Dialect, words: string): Dialect | undefined {
  const { protocol, outputField } = dialect;
  if (protocol === 'anthropic' || outputField === 'none' || !/max_?(output_?|completion_)?tokens/i.test(words))
    return undefined;
  const wantsNewer = !outputField && /use \W?max_completion_tokens/i.test(words);
  return { ...dialect, outputField: wantsNewer ? 'max_completion_tokens' : 'none' };
}

/**
 * The dialect without what a server has just refused, if it refused something that a request can do without.
 * `asked` is the request's `max_tokens`, which the package may have chosen.
 */
export function afterRefusal(dialect: Dialect, words: string, asked: number | undefined): Dialect | undefined {
  const refused = [...dialect.extras].find((extra) => REFUSALS[extra].test(words));
  if (refused) return without(dialect, refused);
  if (asked === undefined || !/max_tokens/.test(words)) return undefined;
  const limits = (words.match(/\b\d+\b/g) ?? []).map(Number).filter((n) => n >= MIN_OUTPUT_TOKENS && n < asked);
  return limits.length > 0 ? { ...dialect, outputTokens: Math.max(...limits) } : undefined;
}
