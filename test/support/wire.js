// How each provider's protocol carries a request and a streamed reply.
// A reply is { text, reasoning, signature, calls: [{ id, name, args }], finish: 'length' | 'filtered', usage }.

const halves = (text) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)].filter(Boolean);
const flat = (content) =>
  typeof content === 'string' ? content : (content ?? []).map((part) => part.text ?? '').join('');

const chat = {
  provider: 'compatible',
  matches: (url) => url.endsWith('/chat/completions'),
  env: (url) => ({ HEDDLE_BASE_URL: `${url}/v1` }),
  read: ({ messages, tools = [], response_format }) => ({
    system: flat(messages.find(({ role }) => role === 'system')?.content),
    said: messages.filter(({ role }) => role === 'user').map(({ content }) => flat(content)),
    tools: tools.map((tool) => tool.function.name),
    callIds: messages.flatMap((message) => message.tool_calls ?? []).map(({ id }) => id),
    results: messages.filter(({ role }) => role === 'tool').map((m) => ({ id: m.tool_call_id, text: m.content })),
    schema: response_format?.json_schema?.schema,
  }),
  events({ text = '', reasoning, calls, finish, usage }) {
    const delta = (delta, finish_reason = null) => ({ id: 'c', choices: [{ index: 0, delta, finish_reason }] });
    const reason = { length: 'length', filtered: 'content_filter' }[finish] ?? (calls.length ? 'tool_calls' : 'stop');
    const details = { cached_tokens: usage.cacheRead };
    return [
      ...(reasoning ? [delta({ reasoning_content: reasoning })] : []),
      ...halves(text).map((content) => delta({ content })),
      ...calls.flatMap(({ id, name, args }, index) => [
        delta({ tool_calls: [{ index, id, type: 'function', function: { name, arguments: '' } }] }),
        ...halves(args).map((piece) => delta({ tool_calls: [{ index, function: { arguments: piece } }] })),
      ]),
      delta({}, reason),
      {
        id: 'c',
        choices: [],
        usage: { prompt_tokens: usage.input, completion_tokens: usage.output, prompt_tokens_details: details },
      },
    ];
  },
};

const responses = {
  provider: 'openai',
  matches: (url) => url.endsWith('/responses'),
  env: (url) => ({ OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: 'sk-test-openai-key' }),
  read: ({ input, tools = [], text }) => ({
    system: flat(input.find(({ role }) => role === 'system' || role === 'developer')?.content),
    said: input.filter(({ role }) => role === 'user').map(({ content }) => flat(content)),
    tools: tools.map(({ name }) => name),
    callIds: input.filter(({ type }) => type === 'function_call').map(({ call_id }) => call_id),
    results: input
      .filter(({ type }) => type === 'function_call_output')
      .map((item) => ({ id: item.call_id, text: item.output })),
    schema: text?.format?.schema,
  }),
  events({ text, reasoning, signature, calls, finish, usage }) {
    const item = (output_index, item, deltas, done) => [
      { type: 'response.output_item.added', output_index, item },
      ...deltas.map((delta) => ({ item_id: item.id, output_index, ...delta })),
      { type: 'response.output_item.done', output_index, item: { ...item, ...done } },
    ];
    const thought = [{ type: 'response.reasoning_summary_text.delta', summary_index: 0, delta: reasoning }];
    const words = halves(text ?? '').map((delta) => ({ type: 'response.output_text.delta', delta }));
    const reason = { length: 'max_output_tokens', filtered: 'content_filter' }[finish];
    const counted = {
      input_tokens: usage.input,
      output_tokens: usage.output,
      input_tokens_details: { cached_tokens: usage.cacheRead },
    };
    return [
      { type: 'response.created', response: { id: 'r', created_at: 0, model: 'scripted' } },
      ...(reasoning ? item(0, { type: 'reasoning', id: 'rs_1' }, thought, { encrypted_content: signature }) : []),
      ...(text ? item(1, { type: 'message', id: 'msg_1' }, words) : []),
      ...calls.flatMap(({ id, name, args }, i) =>
        item(
          2 + i,
          { type: 'function_call', id: `fc_${id}`, call_id: id, name, arguments: '' },
          halves(args).map((delta) => ({ type: 'response.function_call_arguments.delta', delta })),
          { arguments: args, status: 'completed' },
        ),
      ),
      {
        type: reason ? 'response.incomplete' : 'response.completed',
        response: { incomplete_details: reason && { reason }, usage: counted },
      },
    ];
  },
};

const anthropic = {
  provider: 'anthropic',
  matches: (url) => url.endsWith('/messages'),
  env: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: 'sk-test-anthropic-key' }),
  read({ system, messages, tools = [], output_config }) {
    const blocks = (type, role) =>
      messages.flatMap((m) => (m.role === role ? m.content.filter((block) => block.type === type) : []));
    return {
      system: flat(system),
      said: blocks('text', 'user').map(({ text }) => text),
      tools: tools.map(({ name }) => name),
      callIds: blocks('tool_use', 'assistant').map(({ id }) => id),
      results: blocks('tool_result', 'user').map((block) => ({ id: block.tool_use_id, text: flat(block.content) })),
      schema: output_config?.format?.schema,
    };
  },
  events({ text, reasoning, signature, calls, finish, usage }) {
    const blocks = [
      reasoning && [
        { type: 'thinking', thinking: '' },
        { type: 'thinking_delta', thinking: reasoning },
        { type: 'signature_delta', signature: signature ?? 's' },
      ],
      text && [{ type: 'text', text: '' }, ...halves(text).map((piece) => ({ type: 'text_delta', text: piece }))],
      ...calls.map(({ id, name, args }) => [
        { type: 'tool_use', id, name, input: {} },
        ...halves(args).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
      ]),
    ].filter(Boolean);
    const { input, cacheRead = 0, cacheWrite = 0 } = usage;
    const counted = {
      input_tokens: input - cacheRead - cacheWrite,
      cache_read_input_tokens: cacheRead,
      cache_creation_input_tokens: cacheWrite,
    };
    const stop_reason =
      { length: 'max_tokens', filtered: 'refusal' }[finish] ?? (calls.length ? 'tool_use' : 'end_turn');
    return [
      { type: 'message_start', message: { id: 'm', model: 'scripted', role: 'assistant', usage: counted } },
      ...blocks.flatMap(([content_block, ...deltas], index) => [
        { type: 'content_block_start', index, content_block },
        ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
        { type: 'content_block_stop', index },
      ]),
      { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: usage.output } },
      { type: 'message_stop' },
    ];
  },
};

const gemini = {
  provider: 'google',
  matches: (url) => url.includes(':streamGenerateContent'),
  env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: 'test-gemini-key' }),
  read({ systemInstruction, contents, tools = [], generationConfig }) {
    const parts = (role) => contents.flatMap((content) => (content.role === role ? content.parts : []));
    return {
      system: flat(systemInstruction?.parts),
      said: parts('user').flatMap(({ text }) => text ?? []),
      tools: tools.flatMap((tool) => tool.functionDeclarations).map(({ name }) => name),
      callIds: parts('model').flatMap(({ functionCall: call }) => (call ? [call.id] : [])),
      results: parts('user').flatMap(({ functionResponse: r }) =>
        r ? [{ id: r.id, text: r.response.content ?? r.response.error }] : [],
      ),
      schema: generationConfig?.responseJsonSchema,
    };
  },
  events({ text = '', reasoning, signature, calls, finish, usage }) {
    const chunk = (parts, finishReason) => ({ candidates: [{ content: { role: 'model', parts }, finishReason }] });
    const usageMetadata = {
      promptTokenCount: usage.input,
      candidatesTokenCount: usage.output,
      cachedContentTokenCount: usage.cacheRead,
    };
    return [
      ...(reasoning ? [chunk([{ text: reasoning, thought: true }])] : []),
      ...halves(text).map((piece) => chunk([{ text: piece }])),
      ...calls.map(({ id, name, args }, i) =>
        chunk([
          { functionCall: { id, name, args: JSON.parse(args) }, thoughtSignature: i === 0 ? signature : undefined },
        ]),
      ),
      { ...chunk([{ text: '' }], { length: 'MAX_TOKENS', filtered: 'SAFETY' }[finish] ?? 'STOP'), usageMetadata },
    ];
  },
};

export const FORMATS = { chat, responses, anthropic, gemini };
