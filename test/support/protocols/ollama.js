// Ollama's own API, with the window that it loads a model with.
import { CHARS_PER_TOKEN, first, halves, picture } from './shared.js';

const TYPES = 'https://github.com/ollama/ollama/blob/main/api/types.go';
const WINDOW = 'https://docs.ollama.com/context-length';

const USUAL = {
  trained: 262_144,
  usual: 4096,
  fits: Infinity,
  capabilities: ['completion', 'tools', 'vision', 'thinking'],
};

/** What differs from `USUAL` for the models of these names. `usual` is the window of a request that asks for none. */
const MODELS = {
  'short:1b': { trained: 8192 },
  'roomy:8b': { usual: 131_072 },
  'heavy:70b': { fits: 20_000 },
  'plain:2b': { capabilities: ['completion'] },
  'levels:20b': { thinking: { values: ['low', 'medium', 'high'], default: 'medium' } },
  'big:cloud': { remote_host: 'https://ollama.com:443' },
};

const modelOf = (name) => ({ ...USUAL, ...MODELS[name] });
const windowOf = ({ model, options }) => Math.min(options?.num_ctx ?? modelOf(model).usual, modelOf(model).trained);

export const ollama = {
  provider: 'ollama',
  matches: (path) => /\/api\/(chat|show|ps|tags)$/.test(path),
  env: (url) => ({ OLLAMA_HOST: new URL(url).host }),
  aside(path, body, memory) {
    if (path.endsWith('/ps')) return [200, { models: memory.loaded ? [memory.loaded] : [] }];
    if (path.endsWith('/tags')) return [200, { models: Object.keys(MODELS).map((name) => ({ name })) }];
    const { trained, fits, capabilities, remote_host, thinking } = modelOf(body.model);
    if (body.model === 'absent') return [404, { error: "model 'absent' not found" }];
    if (body.model === 'busy' && path.endsWith('/show')) return [503, { error: 'server busy' }];
    const model_info = { 'general.architecture': 'test', 'test.context_length': trained };
    if (path.endsWith('/show')) return [200, { capabilities, model_info, remote_host, thinking }];
    if (windowOf(body) > fits) return [500, { error: 'model requires more system memory than is available' }];
    const name = body.model.includes(':') ? body.model : `${body.model}:latest`;
    if (!remote_host) memory.loaded = { name, context_length: windowOf(body) };
    return body.messages.length === 0 ? [200, { done: true, done_reason: 'load' }] : undefined;
  },
  rules: [
    {
      name: 'only a model that thinks is asked to',
      source: 'https://docs.ollama.com/capabilities/thinking',
      check: ({ body: { think, model } }) =>
        think && !modelOf(model).capabilities.includes('thinking') && `"${model}" does not support thinking`,
    },
    {
      name: 'content is text, and arguments are an object',
      source: TYPES,
      check: ({ body }) =>
        first(
          body.messages,
          ({ content, tool_calls = [] }) =>
            (typeof content !== 'string' || tool_calls.some((call) => typeof call.function.arguments !== 'object')) &&
            'json: cannot unmarshal into Go struct field ChatRequest.messages',
        ),
    },
    {
      // Without `truncate: false`, the real server drops the start of the conversation in silence.
      name: 'the prompt fits the window',
      source: WINDOW,
      check: ({ body, raw }) =>
        raw.replace(/"images":\[.*?\]/g, '').length / CHARS_PER_TOKEN > windowOf(body) &&
        'the input length exceeds the context length',
    },
  ],
  errorBody: ({ message }) => ({ error: message }),
  units: ({ tools = [], messages }) => [...tools, ...messages],
  read({ messages, tools = [], format, options }) {
    const from = (sender) => messages.filter(({ role }) => role === sender);
    return {
      system: from('system')[0]?.content ?? '',
      said: from('user').map(({ content }) => content),
      tools: tools.map((tool) => tool.function.name),
      callIds: messages.flatMap((message) => message.tool_calls ?? []).map(({ id }) => id),
      resultIds: from('tool').map((message) => message.tool_call_id),
      results: from('tool').map(({ content }) => content),
      pictures: messages
        .flatMap(({ images = [] }) => images)
        .map((data) => picture(data.startsWith('/9j/') ? 'image/jpeg' : 'image/png', data)),
      schema: format,
      maxTokens: options?.num_predict,
    };
  },
  answer: ({ calls }) => ({ calls: calls.filter(({ isCut }) => !isCut) }),
  events({ text = '', reasoning, calls, finish, usage }) {
    const chunk = (fields) => ({ message: { role: 'assistant', content: '', ...fields }, done: false });
    const counts = { prompt_eval_count: usage.input, eval_count: usage.output };
    return [
      ...(reasoning ? [chunk({ thinking: reasoning })] : []),
      ...halves(text).map((content) => chunk({ content })),
      ...calls.map(({ id, name, args }) =>
        chunk({ tool_calls: [{ id, function: { name, arguments: JSON.parse(args) } }] }),
      ),
      { ...chunk(), done: true, done_reason: finish === 'length' ? 'length' : 'stop', ...counts },
    ];
  },
  send: (response, events) =>
    response
      .writeHead(200, { 'content-type': 'application/x-ndjson' })
      .end(events.map((event) => `${JSON.stringify(event)}\n`).join('')),
};
