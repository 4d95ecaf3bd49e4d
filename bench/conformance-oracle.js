// What a recorded response means, read straight from its events. Nothing here comes from Heddle or the AI SDK.
//
// A reading is { text, calls: [{ name, args }], finish, usage, unrequested }, or { error } if there is no right reply.
// `unrequested` names the features in the response that Heddle never asks for. Only then may an error stand in
// for the reply. `error.quote` holds the provider's own words, which Heddle's message must repeat.

const sum = (items, pick) => items.reduce((total, item) => total + (pick(item) ?? 0), 0);
const ofType = (items, type) => items.filter((item) => item.type === type);
const broken = (why, quote) => ({ error: { why, quote } });
const reported = ({ message }) => broken('the stream is an error', message);
const CUT_SHORT = broken('the stream has no ending');

/** Arguments as a value, so that spacing does not count. Those that are not JSON stay as they were written. */
export function parseArguments(text) {
  try {
    return JSON.parse(text.trim() || '{}');
  } catch {
    return text;
  }
}

function anthropicUsage(counts) {
  // The top-level counts leave out compaction, which is billed to the same model.
  const passes = [counts, ...ofType(counts.iterations ?? [], 'compaction')];
  const cacheRead = sum(passes, (pass) => pass.cache_read_input_tokens);
  const cacheWrite = sum(passes, (pass) => pass.cache_creation_input_tokens);
  const input = sum(passes, (pass) => pass.input_tokens) + cacheRead + cacheWrite;
  return { input, output: sum(passes, (pass) => pass.output_tokens), cacheRead, cacheWrite };
}

const anthropic = {
  ends: ({ type }) => type === 'message_stop',
  read(events) {
    const [failure] = ofType(events, 'error');
    if (failure) return reported(failure.error);
    const messages = ofType(events, 'message_start').map(({ message }) => message);
    if (new Set(messages.map(({ id }) => id)).size > 1) return broken('a second message starts inside the first');
    if (ofType(events, 'message_stop').length === 0) return CUT_SHORT;

    const blocks = [...(messages[0].content ?? [])];
    let { usage: counts, stop_reason: reason } = messages[0];
    for (const { type, index, content_block, delta, usage } of events) {
      if (type === 'content_block_start') blocks[index] = { ...content_block, json: '' };
      if (delta?.type === 'text_delta') blocks[index].text += delta.text;
      if (delta?.type === 'input_json_delta') blocks[index].json += delta.partial_json;
      if (type === 'message_delta') {
        reason = delta.stop_reason;
        counts = { ...counts, ...Object.fromEntries(Object.entries(usage).filter(([, value]) => value !== null)) };
      }
    }
    const asked = ['text', 'thinking', 'redacted_thinking', 'tool_use'];
    return {
      text: ofType(blocks, 'text')
        .map(({ text }) => text)
        .join(''),
      calls: ofType(blocks, 'tool_use').map(({ name, input, json }) => ({
        name,
        args: json ? parseArguments(json) : input,
      })),
      finish: { max_tokens: 'length', model_context_window_exceeded: 'length', refusal: 'filtered' }[reason] ?? 'stop',
      usage: anthropicUsage(counts),
      unrequested: blocks.map(({ type }) => type).filter((type) => !asked.includes(type)),
    };
  },
};

/** Gemini can stream arguments as values at paths such as `$.items[0].name`, and a string in pieces. */
function setAtPath(args, { jsonPath, stringValue, numberValue, boolValue }) {
  const keys = [...jsonPath.matchAll(/\.([^.[]+)|\[(\d+)\]/g)].map(([, name, index]) => name ?? Number(index));
  let holder = args;
  for (const [i, key] of keys.slice(0, -1).entries()) {
    holder[key] ??= typeof keys[i + 1] === 'number' ? [] : {};
    holder = holder[key];
  }
  const key = keys.at(-1);
  holder[key] = stringValue === undefined ? (numberValue ?? boolValue ?? null) : (holder[key] ?? '') + stringValue;
}

const gemini = {
  ends: () => false,
  read(events) {
    const failure = events.find(({ error }) => error);
    if (failure) return reported(failure.error);
    const candidates = events.flatMap(({ candidates }) => candidates?.[0] ?? []);
    const reason = candidates.findLast(({ finishReason }) => finishReason)?.finishReason;
    if (!reason) return CUT_SHORT;

    const parts = candidates.flatMap(({ content }) => content?.parts ?? []);
    const calls = [];
    for (const { name, args = {}, partialArgs = [] } of parts.flatMap(({ functionCall }) => functionCall ?? [])) {
      if (name) calls.push({ name, args });
      for (const piece of partialArgs) setAtPath(calls.at(-1).args, piece);
    }
    const counts = events.findLast(({ usageMetadata }) => usageMetadata?.promptTokenCount)?.usageMetadata;
    return {
      text: parts.map(({ text = '', thought }) => (thought ? '' : text)).join(''),
      calls,
      finish: { STOP: 'stop', MAX_TOKENS: 'length' }[reason] ?? 'filtered',
      usage: counts && {
        input: counts.promptTokenCount + (counts.toolUsePromptTokenCount ?? 0),
        output: (counts.candidatesTokenCount ?? 0) + (counts.thoughtsTokenCount ?? 0),
        cacheRead: counts.cachedContentTokenCount ?? 0,
        cacheWrite: 0,
      },
      unrequested: [],
    };
  },
};

/** Whether an item of OpenAI's own tools waits for the client to act, as a function call does. */
function awaitsClient({ type, call_id, execution }, items) {
  if (type === 'shell_call') return !ofType(items, 'shell_call_output').some((output) => output.call_id === call_id);
  if (type === 'tool_search_call') return execution === 'client';
  return ['apply_patch_call', 'local_shell_call', 'computer_call', 'mcp_approval_request'].includes(type);
}

const responses = {
  ends: ({ type }) => /^response\.(completed|incomplete|failed)$/.test(type),
  read(events) {
    const response = events.find(responses.ends)?.response;
    const [failure] = ofType(events, 'error');
    if (failure || response?.error) return reported(failure?.error ?? failure ?? response.error);
    if (!response) return CUT_SHORT;

    // A finished item is the whole of it, whatever its deltas said.
    const items = ofType(events, 'response.output_item.done').map(({ item }) => item);
    const awaited = items.find((item) => awaitsClient(item, items));
    if (awaited) return broken(`it waits on ${awaited.type}, which Heddle never offers`);
    const { usage: counts, incomplete_details: cut } = response;
    return {
      text: ofType(items, 'message')
        .flatMap(({ content }) => content.map(({ text, refusal }) => text ?? refusal))
        .join(''),
      calls: items
        .filter(({ type }) => type === 'function_call' || type === 'custom_tool_call')
        .map(({ name, arguments: json, input }) => ({ name, args: json === undefined ? input : parseArguments(json) })),
      finish: { max_output_tokens: 'length', content_filter: 'filtered' }[cut?.reason] ?? 'stop',
      usage: counts && {
        input: counts.input_tokens,
        output: counts.output_tokens,
        cacheRead: counts.input_tokens_details?.cached_tokens ?? 0,
        cacheWrite: counts.input_tokens_details?.cache_write_tokens ?? 0,
      },
      unrequested: items
        .map(({ type }) => type)
        .filter((type) => !['message', 'reasoning', 'function_call'].includes(type)),
    };
  },
};

function chatUsage(counts) {
  const { prompt_tokens: input, completion_tokens: completion, prompt_tokens_details: details } = counts;
  const reasoning = counts.completion_tokens_details?.reasoning_tokens ?? 0;
  // Vendors differ on whether the completion includes the reasoning. Their totals tell which.
  const apart = counts.total_tokens === input + completion + reasoning;
  return {
    input,
    output: completion + (apart ? reasoning : 0),
    cacheRead: details?.cached_tokens ?? counts.prompt_cache_hit_tokens ?? 0,
    cacheWrite: details?.cache_write_tokens ?? 0,
  };
}

const chat = {
  ends: () => false,
  read(events) {
    const failure = events.find(({ error }) => error);
    if (failure) return reported(failure.error);
    const choices = events.flatMap(({ choices }) => choices?.[0] ?? []);
    const reason = choices.findLast(({ finish_reason }) => finish_reason)?.finish_reason;
    if (!reason) return CUT_SHORT;

    const calls = new Map();
    for (const { index, id, function: piece } of choices.flatMap(({ delta }) => delta?.tool_calls ?? [])) {
      const { name, json = '' } = calls.get(index ?? id) ?? {};
      calls.set(index ?? id, { name: name || piece.name, json: json + (piece.arguments ?? '') });
    }
    const counts = events.findLast(({ usage }) => usage)?.usage;
    return {
      text: choices
        .flatMap(({ delta }) => delta?.content ?? [])
        .map((piece) => (typeof piece === 'string' ? piece : piece.type === 'text' ? piece.text : ''))
        .join(''),
      calls: [...calls.values()].map(({ name, json }) => ({ name, args: parseArguments(json) })),
      finish: { length: 'length', content_filter: 'filtered' }[reason] ?? 'stop',
      usage: counts && chatUsage(counts),
      unrequested: [],
    };
  },
};

const PROTOCOLS = { anthropic, google: gemini, openai: responses, compatible: chat };

function parseEvent(line) {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

/** Splits a recording, with or without SSE framing, into its responses: the lines of each, and their reading. */
export function readRecording(provider, recording) {
  const { ends, read } = PROTOCOLS[provider];
  const groups = [[]];
  for (const framed of recording.split(/\r?\n/)) {
    if (!framed.trim() || /^(event|id|retry)?:/.test(framed)) continue;
    const line = framed.replace(/^data: ?/, '');
    groups.at(-1).push(line);
    if (line === '[DONE]' || ends(parseEvent(line) ?? {})) groups.push([]);
  }
  return groups
    .filter((lines) => lines.some((line) => line !== '[DONE]'))
    .map((lines) => {
      const events = lines.filter((line) => line !== '[DONE]').map(parseEvent);
      return { lines, expected: events.includes(undefined) ? broken('a line is not JSON') : read(events) };
    });
}
