import type { Context } from '../../kernel/index.ts';
import { ModelError, type ModelRequest, type Reply } from '../provider.ts';
import { toGrammarSchema } from './grammar.ts';
import { type ChatItem, loadGguf } from './llama-cpp.ts';

const MAX_REPLY_TOKENS = 2048;
const MIN_REPLY_TOKENS = 128;

function toHistory(system: string, messages: ModelRequest['messages']): ChatItem[] {
  const history: ChatItem[] = [{ type: 'system', text: system }];
  for (const { role, text } of messages.filter(({ role }) => role !== 'tool')) {
    const last = history.at(-1);
    if (role === 'assistant') history.push({ type: 'model', response: [text] });
    else if (last?.type === 'user') history.splice(-1, 1, { type: 'user', text: `${last.text}\n\n${text}` });
    else history.push({ type: 'user', text });
  }
  return [...history, { type: 'model', response: [] }];
}

export interface ChatModel extends AsyncDisposable {
  readonly contextTokens: number;
  generate(request: ModelRequest): Promise<Reply>;
}

/** The model answers one request at a time, and reuses the work on a prompt's unchanged start. */
export const loadChatModel = (ctx: Context, path: string, wantedTokens: number): Promise<ChatModel> =>
  loadGguf(ctx, path, async ({ runtime, llama, model, threads }) => {
    const context = await model.createContext({ contextSize: Math.min(wantedTokens, model.trainContextSize), threads });
    const contextTokens = context.contextSize;
    // A grammar leaves a model no room to think aloud, so one that would is told not to.
    const wrapper = runtime.resolveChatWrapper(model, {
      customWrapperSettings: { qwen: { thoughts: 'discourage' } },
      warningLogs: false,
    });
    const chat = new runtime.LlamaChat({ contextSequence: context.getSequence(), chatWrapper: wrapper });

    async function answer({ system, messages, schema, signal, onDelta }: ModelRequest): Promise<Reply> {
      signal.throwIfAborted();
      const history = toHistory(system, messages);
      const inputTokens = wrapper
        .generateContextState({ chatHistory: history })
        .contextText.tokenize(model.tokenizer).length;
      // The runtime would make room by dropping the start of the conversation, in silence.
      const left = contextTokens - inputTokens - 2;
      if (left < MIN_REPLY_TOKENS) {
        const problem = `The conversation (${inputTokens} tokens) has outgrown the local model's window of ${contextTokens}`;
        throw new ModelError('context_overflow', `${problem}. Choose a model with a larger one, or split the goal.`);
      }

      let outputTokens = 0;
      const { response, metadata } = await chat.generateResponse(history, {
        grammar: schema && (await llama.createGrammarForJsonSchema(toGrammarSchema(schema))),
        signal,
        maxTokens: Math.min(left, MAX_REPLY_TOKENS),
        temperature: 0,
        // Paths and quotations must be copied exactly, and a penalty on repeats works against that.
        repeatPenalty: false,
        onTextChunk: (text) => onDelta?.({ type: 'text', text }),
        onToken: (tokens) => {
          outputTokens += tokens.length;
        },
      });
      const finish = metadata.stopReason === 'maxTokens' ? 'length' : 'stop';
      return { parts: [{ type: 'text', text: response }], finish, usage: { inputTokens, outputTokens } };
    }

    let queue: Promise<unknown> = Promise.resolve();
    return {
      contextTokens,
      generate(request) {
        const reply = queue.then(() => answer(request));
        queue = reply.catch(() => {});
        return reply;
      },
      [Symbol.asyncDispose]: () => queue.then(() => llama.dispose()),
    };
  });
