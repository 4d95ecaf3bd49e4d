import { hash } from 'node:crypto';
import type { LanguageModelV4Message, LanguageModelV4Prompt, SharedV4ProviderOptions } from '@ai-sdk/provider';
import { isTable } from '../../kernel/index.ts';
import { parseJson } from '../../lib/json.ts';
import { once } from '../../lib/once.ts';
import {
  type CallPart,
  callsWithResults,
  type MediaPart,
  type Message,
  mediaOf,
  type Part,
  type PartMeta,
  type ResultPart,
  type TextPart,
  type ToolSpec,
  textOf,
} from '../../protocol/index.ts';
import { type Conversation, ModelError } from '../provider.ts';
import type { Dialect } from './dialect.ts';

type Content<Role> = Extract<LanguageModelV4Message, { role: Role }>['content'];

const NO_RESULT = 'This call was interrupted, and has no result.';

/** The other protocols take a picture or a file only from the user, so it follows in a message of theirs. */
const TAKES_MEDIA = { tool: ['anthropic', 'openai', 'google'], assistant: ['google'] };

const safeName = (name: string) => name.replace(/[^\w-]/g, '_').slice(0, 64) || '_';

/** Providers want an object here, even for a call whose arguments were cut off or were nonsense. */
function argumentsOf({ args }: CallPart): unknown {
  try {
    const isIllFormed = !args.isWellFormed() || /\\ud[89a-f]/i.test(args);
    const repair = (_key: string, value: unknown) => (typeof value === 'string' ? value.toWellFormed() : value);
    const value = parseJson(args);
    if (!isTable(value)) return {};
    return isIllFormed ? JSON.parse(args, repair) : value;
  } catch {
    return {};
  }
}

function idFor(call: CallPart, { model }: Message, { id: modelId, isMistral }: Dialect, usedIds: Set<string>): string {
  let id = model === modelId && call.id ? call.id : safeName(call.id).slice(0, 32);
  if (usedIds.has(id)) id = `call_${usedIds.size}_`;
  usedIds.add(id);
  return isMistral && !/^[a-z\d]{9}$/i.test(id) ? hash('sha256', id).slice(0, 9) : id;
}

/** The fields of a chat message that the package would not write. */
function reasoningFields(parts: readonly Part[], { extras, needsReasoning }: Dialect): object {
  const reasoning = parts.filter((part) => 'text' in part);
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

function toFile(part: MediaPart, { id, protocol }: Dialect) {
  const { mediaType, bytes } = part;
  if (part.type === 'file' && protocol === 'ollama')
    throw new ModelError('request_rejected', `${id} cannot be sent a file of type ${mediaType}. Send its text.`);
  const filename = part.type === 'file' ? part.name : undefined;
  return { type: 'file', mediaType, filename, data: { type: 'data', data: bytes } } as const;
}

const toContent = (parts: readonly Part[], dialect: Dialect) =>
  parts.flatMap((part): ({ type: 'text'; text: string } | ReturnType<typeof toFile>)[] => {
    if ('bytes' in part) return [toFile(part, dialect)];
    return part.type === 'text' ? [{ type: 'text', text: part.text.toWellFormed() }] : [];
  });

/** A call as one request has it: its id there, and whether its tool joined late. */
interface PlacedCall {
  readonly call: CallPart;
  readonly result: ResultPart | undefined;
  readonly id: string;
  readonly isLate: boolean;
}

/** A reply and its results, and the parts of theirs that must follow in a user's message. */
interface Step {
  readonly messages: readonly LanguageModelV4Message[];
  readonly following: readonly (TextPart | MediaPart)[];
}

function toStep(message: Message, calls: readonly PlacedCall[], dialect: Dialect): Step {
  const { protocol } = dialect;
  const following: Step['following'][number][] = [];
  function sendAfter(text: string, parts: readonly Part[]): void {
    if (mediaOf(parts).length > 0) following.push({ type: 'text', text }, ...mediaOf(parts));
  }

  // Without its reasoning, a step goes back as another model's would, since its ids and signatures refer to that.
  const own = message.model === dialect.id && dialect.extras.has('returnedReasoning');
  const keepsMedia = TAKES_MEDIA.assistant.includes(protocol);
  if (!keepsMedia) sendAfter('You sent this with your reply:', message.parts);
  const content = message.parts.flatMap((part): Content<'assistant'> => {
    if (part.type === 'result') return [];
    if ('bytes' in part) return keepsMedia ? [toFile(part, dialect)] : [];
    const meta = own ? part.meta : undefined;
    if (part.type === 'call') {
      const { id: toolCallId, isLate } = calls.find(({ call }) => call === part) as PlacedCall;
      const providerOptions = (
        protocol === 'openai' ? inNamespace(part, meta, isLate) : meta
      ) as SharedV4ProviderOptions;
      return [
        { type: 'tool-call', toolCallId, toolName: safeName(part.name), input: argumentsOf(part), providerOptions },
      ];
    }
    const keep = part.type === 'reasoning' ? own : part.text.trim() !== '';
    const providerOptions = meta as SharedV4ProviderOptions | undefined;
    return keep ? [{ type: part.type, text: part.text.toWellFormed(), providerOptions }] : [];
  });
  // Providers refuse an empty message, and leaving it out would join the messages on either side into a new one.
  if (!content.some((part) => part.type !== 'reasoning')) content.push({ type: 'text', text: '(no reply)' });
  const fields = { openaiCompatible: reasoningFields(own ? message.parts : [], dialect) } as SharedV4ProviderOptions;
  const said = { role: 'assistant', content, providerOptions: fields } as const;

  const results = calls.map(({ call, result, id }): Content<'tool'>[number] => {
    const { parts = [], failed } = result ?? { failed: true };
    const answer = { type: 'tool-result', toolCallId: id, toolName: safeName(call.name) } as const;
    const value = (result ? textOf(parts).toWellFormed() : NO_RESULT) || '(no output)';
    // Only Anthropic's protocol has a flag for it. For others, the packages would wrap the text in more JSON.
    const type = failed && protocol === 'anthropic' ? 'error-text' : 'text';
    const media = mediaOf(parts);
    if (media.length > 0 && type === 'text' && TAKES_MEDIA.tool.includes(protocol)) {
      const files = media.map((part) => toFile(part, dialect));
      return { ...answer, output: { type: 'content', value: [{ type, text: value }, ...files] } };
    }
    sendAfter(`This came with the result of ${answer.toolName} (${id}):`, media);
    return { ...answer, output: { type, value } };
  });
  return { messages: results.length > 0 ? [said, { role: 'tool', content: results }] : [said], following };
}

/** What earlier requests made of each reply, and from what. A request repeats nearly all of the last. */
const stepsMadeIn = once((_: Dialect) => new WeakMap<Message, { calls: readonly PlacedCall[]; step: Step }>());

const isSame = (a: PlacedCall, b?: PlacedCall) => a.id === b?.id && a.isLate === b.isLate && a.result === b.result;

function addUserMessage(prompt: LanguageModelV4Prompt, parts: readonly Part[], dialect: Dialect): void {
  const content = toContent(parts, dialect);
  const last = prompt.at(-1);
  // Many chat templates refuse two user messages in a row, and some servers a list of parts where one text would do.
  if (last?.role === 'user' && !['anthropic', 'openai'].includes(dialect.protocol)) {
    const [end, [only, more]] = [last.content.at(-1), content];
    if (end?.type === 'text' && only?.type === 'text' && !more && dialect.protocol !== 'google')
      end.text += `\n\n${only.text}`;
    else last.content.push(...content);
    return;
  }
  if (last?.role === 'tool' && dialect.isMistral)
    prompt.push({ role: 'assistant', content: [{ type: 'text', text: 'Noted.' }] });
  prompt.push({ role: 'user', content });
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
  const made = stepsMadeIn(dialect);
  const usedIds = new Set<string>();
  const added: ToolSpec[] = [];
  const lateTools = new Set<string>();
  for (const [index, message] of messages.entries()) {
    if (message.role === 'user') {
      addUserMessage(prompt, message.parts, dialect);
      for (const tool of message.tools ?? []) {
        added.push(tool);
        lateTools.add(tool.name);
      }
      // Anthropic takes such a message only after the last of the user's.
      if (added.length > 0 && messages[index + 1]?.role !== 'user')
        prompt.push({ role: 'system', content: '', providerOptions: announce(added.splice(0)) });
    } else if (message.role === 'assistant') {
      const calls = callsWithResults(messages, index).map(({ call, result }) => ({
        call,
        result,
        id: idFor(call, message, dialect, usedIds),
        isLate: lateTools.has(call.name),
      }));
      let known = made.get(message);
      if (!known?.calls.every((call, at) => isSame(call, calls[at]))) {
        known = { calls, step: toStep(message, calls, dialect) };
        made.set(message, known);
      }
      prompt.push(...known.step.messages);
      if (known.step.following.length > 0) addUserMessage(prompt, known.step.following, dialect);
    }
  }
  return prompt;
}
