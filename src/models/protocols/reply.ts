import type { LanguageModelV4StreamPart, LanguageModelV4Usage, SharedV4ProviderMetadata } from '@ai-sdk/provider';
import { isTable } from '../../kernel/index.ts';
import type { Part, PartMeta, Usage } from '../../protocol/index.ts';
import type { Delta, Reply } from '../provider.ts';

type Detail = Record<string, unknown>;

/** The fields whose text comes in pieces. */
const STREAMED = ['text', 'summary'];

/** Adds a chunk's `reasoning_details`, in which OpenRouter passes on a model's signed reasoning, to those before it. */
function gatherDetails(details: Detail[], chunk: unknown): void {
  const [choice] = isTable(chunk) && Array.isArray(chunk.choices) ? chunk.choices : [];
  const pieces: unknown = choice?.delta?.reasoning_details;
  for (const piece of Array.isArray(pieces) ? pieces.filter(isTable) : []) {
    const last = details.at(-1);
    const goesOn = last && !last.signature && !piece.data && last.type === piece.type && last.index === piece.index;
    if (!goesOn) details.push({ ...piece });
    else {
      for (const [key, value] of Object.entries(piece))
        last[key] = STREAMED.includes(key) ? `${last[key] ?? ''}${value ?? ''}` : value || (last[key] ?? value);
    }
  }
}

interface Draft {
  readonly type: 'text' | 'reasoning' | 'call';
  readonly id: string;
  name: string;
  text: string;
  meta?: PartMeta;
  complete: boolean;
}

/** Past this, a server is broken, and the reply would only fill the memory. */
const MAX_CHARACTERS = 32_000_000;

function merge(meta: PartMeta | undefined, more: SharedV4ProviderMetadata | undefined): PartMeta | undefined {
  if (!more) return meta;
  const merged = Object.entries(more).map(([provider, values]) => [provider, { ...meta?.[provider], ...values }]);
  return { ...meta, ...Object.fromEntries(merged) };
}

function toUsage({ inputTokens, outputTokens, raw }: LanguageModelV4Usage): Usage | undefined {
  if (inputTokens.total === undefined && outputTokens.total === undefined) return undefined;
  const input = inputTokens.total ?? 0;
  const output = outputTokens.total ?? 0;
  const withReasoning = output + (outputTokens.reasoning ?? 0);
  return {
    inputTokens: input,
    // Some vendors, such as xAI, count reasoning beside the completion and not in it. Only their total shows this.
    outputTokens: raw?.total_tokens === input + withReasoning ? withReasoning : output,
    cacheReadTokens: inputTokens.cacheRead || undefined,
    cacheWriteTokens: inputTokens.cacheWrite || undefined,
  };
}

const TICKS_PER_DOLLAR = 1e10;

/** In dollars, as OpenRouter and xAI give it. With the user's own key for a vendor, OpenRouter's `cost` is only its fee. */
function reportedCost({ raw = {} }: LanguageModelV4Usage): number | undefined {
  const { cost, cost_details, is_byok, cost_in_usd_ticks } = raw;
  const upstream = is_byok && isTable(cost_details) ? Number(cost_details.upstream_inference_cost ?? 0) : 0;
  const dollars =
    typeof cost === 'number' ? cost + upstream : Number(cost_in_usd_ticks ?? Number.NaN) / TICKS_PER_DOLLAR;
  return Number.isFinite(dollars) && dollars >= 0 ? dollars : undefined;
}

function toPart({ type, text, id, name, meta }: Draft): Part[] {
  if (type === 'call') return [{ type, id, name, args: text, meta }];
  return text || meta ? [{ type, text, meta }] : [];
}

/** Anthropic's summary of the conversation arrives as text, but is no part of the answer. */
const isSummary = ({ meta }: Draft): boolean => meta?.anthropic?.type === 'compaction';

/** The package's message quotes the event, whose words would then be taken for the cause of the fault. */
function withoutEvent(error: unknown): unknown {
  const garbled = error instanceof Error && error.name === 'AI_JSONParseError' && 'text' in error;
  // Plain words in place of an event are the server's own account of what went wrong.
  return garbled && /^\s*\{/.test(String(error.text)) ? new Error('an event in the stream is not valid JSON') : error;
}

/** The item that one of OpenAI's raw events finishes, if it finishes one. */
function finishedItem(raw: unknown): { type: string; callId: unknown; text: string } | undefined {
  if (!isTable(raw) || raw.type !== 'response.output_item.done' || !isTable(raw.item)) return undefined;
  const { type, call_id, content } = raw.item;
  const pieces = Array.isArray(content) ? content.filter(isTable) : [];
  return { type: String(type), callId: call_id, text: pieces.map(({ text, refusal }) => text ?? refusal).join('') };
}

export interface Watchers {
  onDelta?: ((delta: Delta) => void) | undefined;
  /** Called for every event but a keep-alive, with whether it adds words to the answer. */
  onActivity(isWriting: boolean): void;
}

/** Gathers a provider's stream into a reply. Throws if the stream reports an error or ends before its reply does. */
export async function collectReply(stream: ReadableStream<LanguageModelV4StreamPart>, watch: Watchers): Promise<Reply> {
  const drafts: Draft[] = [];
  const open = new Map<string, Draft>();
  const answered = new Set<string>();
  const itemTypes = new Map<unknown, string>();
  const details: Detail[] = [];
  let wholeText = '';
  let characters = 0;
  let ending: Extract<LanguageModelV4StreamPart, { type: 'finish' }> | undefined;

  function add(
    type: Draft['type'],
    event: { id: string; providerMetadata?: SharedV4ProviderMetadata },
    text = '',
  ): Draft {
    const draft = open.get(`${type} ${event.id}`) ?? { type, id: event.id, name: '', text: '', complete: false };
    if (!open.has(`${type} ${event.id}`)) drafts.push(draft);
    open.set(`${type} ${event.id}`, draft);
    draft.text += text;
    draft.meta = merge(draft.meta, event.providerMetadata);
    characters += text.length;
    if (characters > MAX_CHARACTERS) throw new Error(`the reply passed ${MAX_CHARACTERS} characters`);
    if (text && type !== 'call' && !isSummary(draft)) watch.onDelta?.({ type, text });
    return draft;
  }

  for await (const event of stream) {
    if (event.type !== 'ping' && event.type !== 'raw')
      watch.onActivity(event.type === 'text-delta' && event.delta.trim() !== '');
    switch (event.type) {
      case 'raw': {
        gatherDetails(details, event.rawValue);
        const item = finishedItem(event.rawValue);
        // OpenRouter puts an error beside a chunk's choices, where the package drops it.
        if (isTable(event.rawValue) && !event.rawValue.type && isTable(event.rawValue.error))
          throw event.rawValue.error;
        if (item?.callId) itemTypes.set(item.callId, item.type);
        wholeText = item?.type === 'message' ? item.text : '';
        break;
      }
      case 'text-start':
      case 'reasoning-start':
      case 'text-delta':
      case 'reasoning-delta':
      case 'text-end':
      case 'reasoning-end': {
        const type = event.type.startsWith('text') ? 'text' : 'reasoning';
        const draft = add(type, event, 'delta' in event ? event.delta : '');
        // A finished message has the last word over its deltas, some of which may never have come.
        if (event.type === 'text-end' && wholeText) {
          if (wholeText.startsWith(draft.text)) add(type, event, wholeText.slice(draft.text.length));
          else draft.text = wholeText;
        }
        if (event.type.endsWith('-end')) open.delete(`${type} ${event.id}`);
        break;
      }
      case 'tool-input-start':
        if (!event.providerExecuted) add('call', event).name = event.toolName;
        break;
      case 'tool-input-delta':
        if (open.has(`call ${event.id}`)) add('call', event, event.delta);
        break;
      case 'tool-call':
        if (event.providerExecuted) break;
        Object.assign(add('call', { ...event, id: event.toolCallId }), {
          name: event.toolName,
          text: event.input,
          complete: true,
        });
        open.delete(`call ${event.toolCallId}`);
        break;
      case 'tool-result':
        // The provider ran this call itself, whether or not it said so, and it must not run again here.
        answered.add(event.toolCallId);
        break;
      case 'tool-approval-request':
        throw new Error("the reply waits for approval of one of the provider's own tools, which Heddle did not offer");
      case 'error':
        throw withoutEvent(event.error);
      case 'finish':
        ending = event;
        break;
    }
  }

  const { unified, raw } = ending?.finishReason ?? {};
  if (!ending || unified === 'interrupted' || (unified === 'other' && raw === undefined)) {
    throw new Error('the stream closed before the reply was complete');
  }
  // Z.ai ends a reply in this way when the request did not fit.
  const isOverflow = unified === 'other' && raw === 'model_context_window_exceeded';
  if (unified === 'error' || isOverflow) throw new Error(`the reply ended with ${raw ?? 'an error'}`);
  const kept = drafts.filter((draft) => (draft.type === 'call' ? !answered.has(draft.id) : !isSummary(draft)));
  for (const { type, id } of kept) {
    const itemType = (type === 'call' && itemTypes.get(id)) || 'function_call';
    // The package names such a call "shell" or the like, which could be taken for a tool of ours.
    if (itemType !== 'function_call' && itemType !== 'custom_tool_call') {
      throw new Error(`the reply waits on ${itemType}, one of the provider's own tools, which Heddle did not offer`);
    }
  }
  const unfinished = kept.some((draft) => draft.type === 'call' && !draft.complete);
  const finish = unified === 'content-filter' ? 'filtered' : unified === 'length' || unfinished ? 'length' : 'stop';
  const signed: Part[] = details.length > 0 ? [{ type: 'reasoning', text: '', meta: { chat: { details } } }] : [];
  const parts = [...signed, ...kept.flatMap(toPart)];
  return { parts, finish, usage: toUsage(ending.usage), costUsd: reportedCost(ending.usage) };
}
