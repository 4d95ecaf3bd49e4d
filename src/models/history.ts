import { hash } from 'node:crypto';
import type { LanguageModelV4Message, LanguageModelV4Prompt, SharedV4ProviderOptions } from '@ai-sdk/provider';
import { isTable } from '../kernel/index.ts';
import { parseJson } from '../lib/json.ts';
import { once } from '../lib/once.ts';
import {
  type CallPart,
  callsOf,
  type Message,
  type Part,
  type PartMeta,
  type ToolSpec,
  textOf,
} from '../protocol/index.ts';
import type { Dialect } from './dialect.ts';
import type { Conversation } from './provider.ts';

type AssistantMessage = Extract<Message, { role: 'assistant' }>;
type AssistantContent = Extract<LanguageModelV4Message, { role: 'assistant' }>['content'];

const NO_RESULT = { text: 'This call was interrupted, and has no result.', failed: true };

const safeName = (name: string) => name.replace(/[^\w-]/g, '_').slice(0, 64) || '_';

/** Providers want an object here, even for a call whose arguments were cut off or were nonsense. */
function argumentsOf({ args }: CallPart): unknown {
  try {
    const needsMending = !args.isWellFormed() || /\\ud[89a-f]/i.test(args);
    const mend = (_key: string, value: unknown) => (typeof value === 'string' ? value.toWellFormed() : value);
    const value = parseJson(args);
    if (!isTable(value)) return {};
    return needsMending ? JSON.parse(args, mend) : value;
  } catch {
    return {};
  }
}

function idsFor(message: AssistantMessage, { id: modelId, isMistral }: Dialect, usedIds: Set<string>): string[] {
  return callsOf(message.parts).map((call) => {
    let id = message.model === modelId && call.id ? call.id : safeName(call.id).slice(0, 32);
    if (usedIds.has(id)) id = `call_${usedIds.size}_`;
    usedIds.add(id);
    return isMistral && !/^[a-z\d]{9}$/i.test(id) ? hash('sha256', id).slice(0, 9) : id;
  });
}

/** The fields of a chat message that the package would not write. */
function reasoningFields(reasoning: readonly Part[], { extras, needsReasoning }: Dialect): object {
  const details = reasoning.find(({ meta }) => meta?.chat?.details)?.meta?.chat?.details;
  if (details) return { reasoning_details: details, reasoning_content: undefined };
  return needsReasoning && extras.has('returnedReasoning') ? { reasoning_content: textOf(reasoning, 'reasoning') } : {};
}

/** OpenAI puts a tool that joined in mid-conversation in a namespace of the tool's name, which each call of it must give. */
function inNamespace({ name }: CallPart, meta: PartMeta | undefined, isLate: boolean): PartMeta {
  const key = meta?.azure ? 'azure' : 'openai';
  const namespace = meta ? meta[key]?.namespace : name;
  return { ...meta, [key]: { ...meta?.[key], namespace: isLate ? namespace : undefined } };
}

/** How a step's calls appear in one request: their ids, and which of them are of tools that joined late. */
interface Placing {
  readonly ids: readonly string[];
  readonly late: readonly string[];
}

function assistantTurn(message: AssistantMessage, dialect: Dialect, { ids, late }: Placing): LanguageModelV4Message[] {
  // Without its reasoning, a step goes back as another model's would, since its ids and signatures refer to that.
  const own = message.model === dialect.id && dialect.extras.has('returnedReasoning');
  const calls = callsOf(message.parts);
  const content = message.parts.flatMap((part: Part): AssistantContent => {
    let meta = own ? part.meta : undefined;
    if (part.type === 'call' && dialect.protocol === 'openai') meta = inNamespace(part, meta, late.includes(part.name));
    const providerOptions = meta as SharedV4ProviderOptions | undefined;
    if (part.type === 'call') {
      const toolCallId = ids[calls.indexOf(part)] ?? part.id;
      return [
        { type: 'tool-call', toolCallId, toolName: safeName(part.name), input: argumentsOf(part), providerOptions },
      ];
    }
    const keep = part.type === 'reasoning' ? own : part.text.trim() !== '';
    return keep ? [{ type: part.type, text: part.text.toWellFormed(), providerOptions }] : [];
  });
  // Providers refuse an empty message, and leaving it out would join the messages on either side into a new one.
  if (!content.some((part) => part.type !== 'reasoning')) content.push({ type: 'text', text: '(no reply)' });
  const fields = { openaiCompatible: reasoningFields(own ? message.parts : [], dialect) } as SharedV4ProviderOptions;
  const said = { role: 'assistant', content, providerOptions: fields } as const;
  if (calls.length === 0) return [said];

  const results = calls.map((call, index) => {
    const { text, failed } = message.results?.[index] ?? NO_RESULT;
    // Only Anthropic's protocol has a flag for it. For others, the packages would wrap the text in more JSON.
    const output = {
      type: failed && dialect.protocol === 'anthropic' ? 'error-text' : 'text',
      value: text.toWellFormed() || '(no output)',
    } as const;
    return { type: 'tool-result', toolCallId: ids[index] ?? call.id, toolName: safeName(call.name), output } as const;
  });
  return [said, { role: 'tool', content: results }];
}

/** What earlier requests made of each turn, and with which ids. A request repeats nearly all of the last. */
const turnsMadeIn = once(
  (_: Dialect) => new WeakMap<Message, { readonly placing: string; readonly turn: LanguageModelV4Message[] }>(),
);

function addUserMessage(prompt: LanguageModelV4Prompt, message: Message & { role: 'user' }, dialect: Dialect): void {
  const text = message.text.toWellFormed();
  const pictures = (message.pictures ?? []).map(
    ({ mediaType, bytes }) => ({ type: 'file', mediaType, data: { type: 'data', data: bytes } }) as const,
  );
  const last = prompt.at(-1);
  // Many chat templates refuse two user messages in a row, and some servers a list of parts where one text would do.
  if (last?.role === 'user' && !['anthropic', 'openai'].includes(dialect.protocol)) {
    const end = last.content.at(-1);
    if (end?.type === 'text' && pictures.length === 0 && dialect.protocol !== 'google') end.text += `\n\n${text}`;
    else last.content.push(...pictures, { type: 'text', text });
    return;
  }
  if (last?.role === 'tool' && dialect.isMistral)
    prompt.push({ role: 'assistant', content: [{ type: 'text', text: 'Noted.' }] });
  prompt.push({ role: 'user', content: [...pictures, { type: 'text', text }] });
}

/**
 * The one place where a conversation becomes a provider's messages, and is repaired on the way: each call has
 * a distinct id and exactly one result, strings are well formed, and what a model signed goes back to it alone.
 * `announce` gives the options of a system message that adds tools.
 */
export function toProviderMessages(
  { system, messages }: Conversation,
  dialect: Dialect,
  announce: (tools: readonly ToolSpec[]) => SharedV4ProviderOptions,
): LanguageModelV4Prompt {
  const prompt: LanguageModelV4Prompt = system ? [{ role: 'system', content: system.toWellFormed() }] : [];
  const made = turnsMadeIn(dialect);
  const usedIds = new Set<string>();
  const added: ToolSpec[] = [];
  const lateTools = new Set<string>();
  for (const [index, message] of messages.entries()) {
    if (message.role === 'user') {
      addUserMessage(prompt, message, dialect);
      for (const tool of message.tools ?? []) {
        added.push(tool);
        lateTools.add(tool.name);
      }
      // Anthropic takes such a message only after the last of the user's.
      if (added.length > 0 && messages[index + 1]?.role !== 'user')
        prompt.push({ role: 'system', content: '', providerOptions: announce(added.splice(0)) });
      continue;
    }
    const ids = idsFor(message, dialect, usedIds);
    const late = callsOf(message.parts).flatMap(({ name }) => (lateTools.has(name) ? name : []));
    const placing = `${ids} ${late}`;
    let known = made.get(message);
    if (known?.placing !== placing) {
      known = { placing, turn: assistantTurn(message, dialect, { ids, late }) };
      made.set(message, known);
    }
    prompt.push(...known.turn);
  }
  return prompt;
}
