import { errorBody, SPEC, schemaRules, tooLong } from './openai.js';
import { digest, first, flat, halves, partsOf, pictureAt, sign, verify } from './shared.js';

const ofType = (type, items) => items.filter((item) => item.type === type);
const addedTools = ({ input }) => ofType('additional_tools', input).flatMap(({ tools }) => tools);
const functionsOf = (body) => ofType('function', [...(body.tools ?? []), ...addedTools(body)]);
const isEager = (body, name) => (body.tools ?? []).some((tool) => tool.name === name && !tool.defer_loading);
const wasAdded = (body, name) => !isEager(body, name) && addedTools(body).some((tool) => tool.name === name);

// The item that follows a reasoning item has that item's id in its own, so the pair can be checked with no state.
const reasoningBefore = ({ id = '' }) => /_after_(rs_\w+)$/.exec(id)?.[1];

const rules = [
  ...schemaRules(functionsOf, (body) => body.text?.format),
  {
    name: 'the model has the effort',
    source: 'https://platform.openai.com/docs/guides/reasoning',
    check({ body: { reasoning: { effort } = {} }, model }) {
      const since = { xhigh: 5.2, max: 5.6 }[effort] ?? 5;
      const version = Number.parseFloat(/^gpt-([\d.]+)/.exec(model)?.[1]);
      return (
        effort &&
        version < since &&
        `Unsupported value: 'reasoning.effort' does not support '${effort}' with this model.`
      );
    },
  },
  {
    name: 'max_output_tokens is at least 16',
    source: SPEC,
    check: ({ body }) =>
      body.max_output_tokens < 16 &&
      `Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, but got ${body.max_output_tokens} instead.`,
  },
  {
    name: 'a call id has at most 64 characters',
    source: SPEC,
    check: ({ body }) => first(body.input, ({ call_id }, i) => tooLong(`input[${i}].call_id`, call_id, 64)),
  },
  {
    name: 'a summary is of a known kind, and a reasoning item has one',
    source: SPEC,
    check({ body: { reasoning, input } }) {
      if (!['auto', 'concise', 'detailed'].includes(reasoning?.summary ?? 'auto'))
        return `Invalid value: '${reasoning.summary}'. Supported values are: 'concise', 'detailed', and 'auto'.`;
      return first(
        input,
        ({ type, summary }, i) =>
          type === 'reasoning' && !summary && `Missing required parameter: 'input[${i}].summary'.`,
      );
    },
  },
  {
    name: 'without storage, no item is sent by its id alone',
    source: 'issue thread https://github.com/openai/openai-agents-python/issues/919',
    check: ({ body }) =>
      body.store === false &&
      first(
        body.input,
        ({ type, id, encrypted_content }) =>
          (type === 'item_reference' || (type === 'reasoning' && !encrypted_content)) && {
            status: 404,
            param: 'input',
            message: `Item with id '${id}' not found. Items are not persisted when \`store\` is set to false. Try again with \`store\` set to true, or remove this item from your input.`,
          },
      ),
  },
  {
    name: 'encrypted reasoning comes back unchanged',
    source: 'issue thread https://github.com/openai/codex/issues/8145',
    check: ({ body }, memory) =>
      first(
        ofType('reasoning', body.input),
        ({ id, encrypted_content: content }) =>
          content &&
          verify(content, memory).length === 0 && {
            code: 'invalid_encrypted_content',
            message: `The encrypted content for item ${id} could not be verified.`,
          },
      ),
  },
  {
    name: 'an item comes with its reasoning item',
    source: 'issue thread https://github.com/cline/cline/issues/12242',
    check: ({ body: { input } }) =>
      first(input, (item, i) => {
        const needed = reasoningBefore(item);
        return (
          needed &&
          input[i - 1]?.id !== needed && {
            param: 'input',
            message: `Item '${item.id}' of type '${item.type ?? 'message'}' was provided without its required 'reasoning' item: '${needed}'.`,
          }
        );
      }),
  },
  {
    name: 'a reasoning item comes with the item after it',
    source: 'issue thread https://github.com/continuedev/continue/issues/8933',
    check: ({ body: { input } }) =>
      first(input, ({ type, id }, i) => {
        const { role = 'assistant', type: next } = input[i + 1] ?? { role: 'none' };
        return (
          type === 'reasoning' &&
          (role !== 'assistant' || next === 'function_call_output') && {
            param: 'input',
            message: `Item '${id}' of type 'reasoning' was provided without its required following item.`,
          }
        );
      }),
  },
  {
    name: 'tools are added by the developer',
    source: 'https://developers.openai.com/api/docs/guides/tools-tool-search',
    check: ({ body }) =>
      first(
        ofType('additional_tools', body.input),
        ({ role }) => role !== 'developer' && `Invalid value: '${role}'. Supported values are: 'developer'.`,
      ),
  },
  {
    // The thread is about tools found by tool search. Tools of `additional_tools` are reported to act the same.
    name: 'a call to an added tool keeps its namespace',
    source: 'issue thread https://github.com/vercel/ai/pull/15193',
    check: ({ body }) =>
      first(
        body.input,
        ({ type, name, namespace }, i) =>
          type === 'function_call' &&
          !namespace &&
          wasAdded({ ...body, input: body.input.slice(0, i) }, name) && {
            param: `input[${i}].namespace`,
            message: `Missing namespace for function_call '${name}'. It does not exist in the default namespace. Round-trip the model's function_call item with its namespace field included.`,
          },
      ),
  },
];

export const responses = {
  provider: 'openai',
  matches: (url) => url.endsWith('/responses'),
  env: (url) => ({ OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: 'sk-test-openai-key' }),
  rules,
  errorBody,
  units: ({ tools = [], instructions, input }) => [
    ...tools,
    ...(instructions ? [{ instructions }] : []),
    ...input.flatMap(({ content, ...item }) => (content ? partsOf(content).map((part) => ({ ...item, part })) : item)),
  ],
  read(body) {
    const { input, tools = [], text, instructions } = body;
    const outputs = ofType('function_call_output', input);
    const parts = input.flatMap(({ content, output }) => partsOf(content ?? output));
    const searched = ofType('tool_search_output', input).flatMap((item) => item.tools);
    const callable = [...tools.filter((tool) => !tool.defer_loading), ...addedTools(body), ...searched];
    return {
      system: flat(instructions ?? input.find(({ role }) => role === 'system' || role === 'developer')?.content),
      said: input.filter(({ role }) => role === 'user').map(({ content }) => flat(content)),
      tools: [...new Set(callable.flatMap(({ name }) => name ?? []))],
      callIds: ofType('function_call', input).map(({ call_id }) => call_id),
      resultIds: outputs.map(({ call_id }) => call_id),
      results: outputs.map(({ output }) => flat(output)),
      pictures: ofType('input_image', parts).map(({ image_url }) => pictureAt(image_url)),
      schema: text?.format?.schema,
      maxTokens: body.max_output_tokens,
    };
  },
  answer(reply, { body, model }, memory) {
    const turn = digest(body.input);
    const calls = reply.calls.map((call) => (wasAdded(body, call.name) ? { ...call, namespace: call.name } : call));
    if (!reply.reasoning) return { turn, calls };
    const isHidden = /^(gpt-|o\d)/.test(model) && !body.reasoning?.summary;
    return {
      turn,
      calls,
      reasoning: isHidden ? '' : reply.reasoning,
      signature: sign([turn], reply.signature, memory),
    };
  },
  events({ text, reasoning, signature, calls, finish, usage, turn = 1 }) {
    const thought = reasoning
      ? [{ type: 'response.reasoning_summary_text.delta', summary_index: 0, delta: reasoning }]
      : [];
    const words = halves(text ?? '').map((delta) => ({ type: 'response.output_text.delta', delta }));
    const reasoningId = reasoning !== undefined && `rs_${turn}`;
    const item = (output_index, item, deltas, done) => [
      { type: 'response.output_item.added', output_index, item },
      ...deltas.map((delta) => ({ item_id: item.id, output_index, ...delta })),
      { type: 'response.output_item.done', output_index, item: { ...item, ...done } },
    ];
    const after = reasoningId ? `_after_${reasoningId}` : '';
    const reason = { length: 'max_output_tokens', filtered: 'content_filter' }[finish];
    const counted = {
      input_tokens: usage.input,
      output_tokens: usage.output,
      input_tokens_details: { cached_tokens: usage.cacheRead },
    };
    return [
      { type: 'response.created', response: { id: 'r', created_at: 0, model: 'scripted' } },
      ...(reasoningId
        ? item(0, { type: 'reasoning', id: reasoningId }, thought, { encrypted_content: signature })
        : []),
      ...(text ? item(1, { type: 'message', id: `msg_${turn}${after}` }, words) : []),
      ...calls.flatMap(({ id: call_id, name, namespace, args }, i) => {
        const id = `fc_${call_id}${text || i > 0 ? '' : after}`;
        return item(
          2 + i,
          { type: 'function_call', id, call_id, name, namespace, arguments: '' },
          halves(args).map((delta) => ({ type: 'response.function_call_arguments.delta', delta })),
          { arguments: args, status: 'completed' },
        );
      }),
      {
        type: reason ? 'response.incomplete' : 'response.completed',
        response: { incomplete_details: reason && { reason }, usage: counted },
      },
    ];
  },
};
