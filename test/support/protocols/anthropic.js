import {
  blocksOf,
  checkThinking,
  claudeModel,
  isMarked,
  isThinking,
  promptOf,
  referencesIn,
  signThinking,
  useCache,
} from './claude.js';
import { first, flat, halves, isObjectSchema, optionalKeys, partsOf, picture, subschemas } from './shared.js';

const DOCS = 'https://platform.claude.com/docs/en';
const ERRORS = `${DOCS}/api/errors`;
const SYSTEM_MESSAGES = `${DOCS}/build-with-claude/mid-conversation-system-messages`;
const CACHING = `${DOCS}/build-with-claude/prompt-caching`;
const STRUCTURED = `${DOCS}/build-with-claude/structured-outputs`;
const TOOL_CALLS = `${DOCS}/agents-and-tools/tool-use/handle-tool-calls`;
const TOOL_SEARCH = `${DOCS}/agents-and-tools/tool-use/tool-search-tool`;
const VISION = `${DOCS}/build-with-claude/vision`;

const BINDING_BETA = 'thinking-binding-controls-2026-08-01';
const TOOL_CHANGES_BETA = 'mid-conversation-tool-changes-2026-07-01';
const INLINE_TOOLS_BETA = 'inline-tools-2026-09-15';

const UNSUPPORTED_KEYWORDS =
  'minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength maxItems uniqueItems oneOf'.split(
    ' ',
  );
const STRING_FORMATS = 'date-time time date duration email hostname uri ipv4 ipv6 uuid'.split(' ');
const IMAGE_TYPES = ['image/jpeg', 'image/png', 'image/gif', 'image/webp'];

// The clouds take the betas in the body.
const hasBeta = ({ headers, body }, beta) =>
  [...(headers['anthropic-beta'] ?? '').split(/\s*,\s*/), ...(body.anthropic_beta ?? [])].includes(beta);

const ofType = (type, content) => partsOf(content).filter((block) => block.type === type);
const dropsBlocks = (body) => body.thinking?.block_binding?.prefix_mismatch_behavior === 'drop_block';
const toolChanges = (body) => blocksOf(body).filter(({ block }) => /^tool_(addition|removal)$/.test(block.type));
const toolsOf = (body) => [
  ...(body.tools ?? []),
  ...toolChanges(body).flatMap(({ block }) => block.tool.definition ?? []),
];
const withNested = (body) =>
  blocksOf(body).flatMap(({ block }) => [block, ...(block.type === 'tool_result' ? partsOf(block.content) : [])]);
const imagesOf = (body) => ofType('image', withNested(body)).map(({ source }) => source);
const strictTools = (body) => toolsOf(body).filter(({ strict }) => strict);
const strictSchemas = (body) =>
  [body.output_config?.format?.schema, ...strictTools(body).map((tool) => tool.input_schema)].filter(Boolean);

function callableTools(body) {
  const names = new Set((body.tools ?? []).filter((tool) => !tool.defer_loading).map(({ name }) => name));
  for (const { block } of blocksOf(body)) {
    const changed = block.tool?.definition ? [block.tool.definition.name] : referencesIn(block);
    for (const name of changed) names[block.type === 'tool_removal' ? 'delete' : 'add'](name);
  }
  return [...names];
}

function isRecursive(root, node = root, within = ['#']) {
  const target = (ref) => ref.split('/').reduce((parent, key) => (key === '#' ? root : parent?.[key]), root);
  return subschemas(node).some(
    ({ node: { $ref } }) => $ref && (within.includes($ref) || isRecursive(root, target($ref) ?? {}, [...within, $ref])),
  );
}

function unsupportedIn({ node }) {
  const keyword = UNSUPPORTED_KEYWORDS.find((key) => key in node);
  if (keyword) return `For '${node.type}' type, property '${keyword}' is not supported`;
  if (node.minItems > 1) return "For 'array' type, 'minItems' values other than 0 or 1 are not supported";
  if (node.format && !STRING_FORMATS.includes(node.format)) return `Format '${node.format}' is not supported`;
  if (isObjectSchema(node) && node.additionalProperties !== false)
    return "For 'object' type, 'additionalProperties' must be explicitly set to false";
  return undefined;
}

/** The longer side of a PNG or a JPEG. Other kinds are not measured. */
function longerSide(bytes) {
  if (bytes.toString('latin1', 1, 4) === 'PNG') return Math.max(bytes.readUInt32BE(16), bytes.readUInt32BE(20));
  for (let at = 2; bytes[at] === 0xff && at + 9 <= bytes.length; at += 2 + bytes.readUInt16BE(at + 2))
    if ([0xc0, 0xc1, 0xc2].includes(bytes[at + 1]))
      return Math.max(bytes.readUInt16BE(at + 5), bytes.readUInt16BE(at + 7));
  return 0;
}

const rules = [
  {
    name: 'max_tokens is given, and within the limit',
    source: `${DOCS}/api/messages/create`,
    check({ body: { max_tokens }, model }) {
      if (max_tokens === undefined) return 'max_tokens: Field required';
      const limit = claudeModel(model)?.maxTokens;
      return (
        max_tokens > limit &&
        `max_tokens: ${max_tokens} > ${limit}, which is the maximum allowed number of output tokens for ${model}`
      );
    },
  },
  {
    name: 'the model has the thinking mode',
    source: ERRORS,
    check({ body: { thinking }, model }) {
      if (claudeModel(model)?.thinking[thinking?.type] !== false) return undefined;
      if (thinking.type === 'adaptive') return 'adaptive thinking is not supported on this model';
      return `"thinking.type.${thinking.type}" is not supported for this model. Use "thinking.type.adaptive" and "output_config.effort" to control thinking behavior.`;
    },
  },
  {
    name: 'the model has the effort',
    source: `${DOCS}/build-with-claude/effort`,
    check({ body: { output_config: { effort } = {} }, model }) {
      const efforts = claudeModel(model)?.efforts;
      return effort && efforts?.includes(effort) === false && `This model does not support effort level '${effort}'.`;
    },
  },
  {
    name: 'a thinking budget is in range',
    source: `${DOCS}/api/messages/create`,
    check: ({ body: { thinking, max_tokens } }) =>
      thinking?.type === 'enabled' &&
      !(thinking.budget_tokens >= 1024 && thinking.budget_tokens < max_tokens) &&
      '`thinking.budget_tokens` must be at least 1024, and less than `max_tokens`.',
  },
  {
    name: 'newer models take no sampling settings',
    source: `${DOCS}/build-with-claude/thinking`,
    check: ({ body: { temperature = 1, top_p = 1, top_k }, model }) =>
      claudeModel(model)?.version >= 4.7 &&
      (temperature !== 1 || top_p !== 1 || top_k !== undefined) &&
      '`temperature`, `top_p` and `top_k` are not supported for this model.',
  },
  {
    name: 'newer models take no forced tool',
    source: ERRORS,
    check: ({ body, model }) =>
      claudeModel(model)?.takesForcedTools === false &&
      ['any', 'tool'].includes(body.tool_choice?.type) &&
      'tool_choice: type "tool" and "any" are not supported for this model.',
  },
  {
    name: 'newer models take no prefill',
    source: ERRORS,
    check: ({ body, model }) =>
      claudeModel(model)?.version >= 4.6 &&
      body.messages.at(-1).role === 'assistant' &&
      'This model does not support assistant message prefill. The conversation must end with a user message.',
  },
  {
    name: 'text is not empty',
    source: 'issue thread https://github.com/anthropics/claude-code/issues/59812',
    check: ({ body }) =>
      (body.messages.some(({ content, output_config }) => !content.length && !output_config) ||
        ofType('text', withNested(body)).some(({ text }) => !text.trim())) &&
      'messages: text content blocks must be non-empty',
  },
  {
    name: 'tool names fit the pattern',
    source: `${DOCS}/agents-and-tools/tool-use/define-tools`,
    check: ({ body }) =>
      first(
        toolsOf(body),
        ({ name }, i) =>
          !/^[\w-]{1,64}$/.test(name) && `tools.${i}.custom.name: String should match pattern '^[a-zA-Z0-9_-]{1,64}$'`,
      ),
  },
  {
    name: 'a tool has no choice at the top of its schema',
    source: 'issue thread https://github.com/anthropics/claude-code/issues/5973',
    check: ({ body }) =>
      first(
        toolsOf(body),
        ({ input_schema: schema }, i) =>
          (schema?.oneOf || schema?.allOf || schema?.anyOf) &&
          `tools.${i}.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level`,
      ),
  },
  {
    name: 'call ids fit the pattern',
    source: 'issue thread https://github.com/RooCodeInc/Roo-Code/pull/10649',
    check: ({ body }) =>
      first(
        blocksOf(body),
        ({ block, path }) =>
          block.type === 'tool_use' &&
          !/^[\w-]+$/.test(block.id) &&
          `${path}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'`,
      ),
  },
  {
    name: 'results open the message after their calls',
    source: TOOL_CALLS,
    check: ({ body: { messages } }) =>
      first(messages, ({ content }, i) => {
        const calls = ofType('tool_use', content);
        const opening = partsOf(messages[i + 1]?.content).slice(0, calls.length);
        const open = calls.filter(({ id }) => !opening.some(({ tool_use_id }) => tool_use_id === id));
        return (
          open.length > 0 &&
          `messages.${i}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${open.map(({ id }) => id).join(', ')}. Each \`tool_use\` block must have a corresponding \`tool_result\` block in the next message.`
        );
      }),
  },
  {
    name: 'the model takes system messages',
    source: SYSTEM_MESSAGES,
    check: ({ body, model }) =>
      claudeModel(model)?.takesSystemMessages === false &&
      body.messages.some(({ role }) => role === 'system') &&
      "role 'system' is not supported on this model",
  },
  {
    name: 'a system message stands between a user turn and a reply',
    source: SYSTEM_MESSAGES,
    check: ({ body: { messages } }) =>
      first(
        messages,
        ({ role, content }, i) =>
          role === 'system' &&
          content.length > 0 &&
          (messages.slice(0, i).findLast((other) => other.role !== 'system')?.role !== 'user' ||
            messages.slice(i).find((other) => other.role !== 'system')?.role === 'user') &&
          `messages.${i}: role 'system' must follow a 'user' message, and precede an 'assistant' message or end the array`,
      ),
  },
  {
    name: 'a tool change is in a system message, with its beta',
    source: SYSTEM_MESSAGES,
    check: (request) =>
      first(toolChanges(request.body), ({ role, block, path }) => {
        const betas = block.tool.definition ? [INLINE_TOOLS_BETA] : [INLINE_TOOLS_BETA, TOOL_CHANGES_BETA];
        return (
          (role !== 'system' || !betas.some((beta) => hasBeta(request, beta))) &&
          `${path}: \`${block.type}\` needs role 'system' and the beta ${betas.join(' or ')}`
        );
      }),
  },
  {
    name: 'a reference names a declared tool',
    source: TOOL_SEARCH,
    check: ({ body }) =>
      first(
        blocksOf(body).flatMap(({ block }) => referencesIn(block)),
        (name) =>
          !toolsOf(body).some((tool) => tool.name === name) && `Tool reference '${name}' not found in available tools`,
      ),
  },
  {
    name: 'some tool is not deferred',
    source: TOOL_SEARCH,
    check: ({ body: { tools = [] } }) =>
      tools.length > 0 &&
      tools.every((tool) => tool.defer_loading) &&
      'At least one tool must have defer_loading=false. All tools cannot be deferred.',
  },
  {
    name: 'there are at most four cache markers',
    source: CACHING,
    check({ body }) {
      const explicit = promptOf(body).filter(({ block }) => isMarked(block)).length;
      const count = explicit + (body.cache_control ? 1 : 0);
      return count > 4 && `A maximum of 4 blocks with cache_control may be provided. Found ${count}.`;
    },
  },
  {
    name: 'no cache marker is on thinking or a deferred tool',
    source: `${CACHING} and ${TOOL_SEARCH}`,
    check: ({ body }) =>
      [...(body.tools ?? []), ...withNested(body)].some(
        (block) => block.cache_control && (isThinking(block) || block.defer_loading),
      ) && 'cache_control: Extra inputs are not permitted',
  },
  {
    name: 'block_binding has its beta, and thinking on',
    source: ERRORS,
    check(request) {
      const { block_binding, type } = request.body.thinking ?? {};
      return (
        block_binding &&
        (!hasBeta(request, BINDING_BETA) || type === 'disabled' || type === 'between_tools') &&
        `thinking.${type}.block_binding: Extra inputs are not permitted`
      );
    },
  },
  {
    name: 'a signature is genuine',
    source: 'issue thread https://github.com/anthropics/anthropic-sdk-python/issues/1598',
    check: (request, memory) =>
      first(checkThinking(request, memory).forged, (path) => `${path}: Invalid \`signature\` in \`thinking\` block`),
  },
  {
    name: 'thinking comes back unchanged',
    source: ERRORS,
    check: (request, memory) =>
      first(
        checkThinking(request, memory).modified,
        (path) =>
          `${path}: \`thinking\` or \`redacted_thinking\` blocks in the latest assistant message cannot be modified. These blocks must remain as they were in the original response.`,
      ),
  },
  {
    // Some accounts get no error from some of these models. A client has to work for the accounts that do.
    name: 'nothing before a thinking block has changed',
    source: `${DOCS}/build-with-claude/preserved-thinking/prefix-checks`,
    check: (request, memory) =>
      !dropsBlocks(request.body) &&
      first(
        checkThinking(request, memory).unbound,
        (path) =>
          `${path}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation. Remove the block, or set \`thinking.block_binding.prefix_mismatch_behavior\` to "drop_block".`,
      ),
  },
  {
    name: 'an enforced schema is in the supported subset',
    source: STRUCTURED,
    check: ({ body }) =>
      first(strictSchemas(body), (schema) => {
        const fault = isRecursive(schema)
          ? 'Recursive schemas are not supported'
          : first(subschemas(schema), unsupportedIn);
        return fault && `output_config.format.schema: ${fault}`;
      }),
  },
  {
    name: 'enforced schemas are not too complex',
    source: STRUCTURED,
    check({ body }) {
      const nodes = strictSchemas(body).flatMap((schema) => subschemas(schema).map(({ node }) => node));
      const parameters = nodes.flatMap(({ properties = {} }) => Object.values(properties));
      return first(
        [
          ['strict tools', strictTools(body), 20],
          ['optional parameters', nodes.flatMap(optionalKeys), 24],
          ['parameters with union types', parameters.filter(({ anyOf, type }) => anyOf || Array.isArray(type)), 16],
        ],
        ([what, { length }, limit]) =>
          length > limit && `Schemas contain too many ${what} (${length}). The limit is ${limit}.`,
      );
    },
  },
  {
    name: 'images are of a supported type, size and number',
    source: VISION,
    check({ body, model }) {
      const images = imagesOf(body).filter(({ type }) => type === 'base64');
      const maxImages = claudeModel(model)?.version < 4.6 ? 100 : 600;
      const maxSide = images.length > 20 ? 2000 : 8000;
      if (images.length > maxImages) return `too many images: ${images.length} > ${maxImages}`;
      return first(images, ({ media_type, data }) => {
        if (!IMAGE_TYPES.includes(media_type)) return `media_type: Input should be one of ${IMAGE_TYPES.join(', ')}`;
        if (data.length > 10 * 2 ** 20) return 'image exceeds 10 MB maximum';
        return (
          longerSide(Buffer.from(data, 'base64')) > maxSide &&
          `At least one of the image dimensions exceed max allowed size${maxSide < 8000 ? ' for many-image requests' : ''}: ${maxSide} pixels`
        );
      });
    },
  },
];

export const anthropic = {
  provider: 'anthropic',
  matches: (url) => url.endsWith('/messages'),
  env: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: 'sk-test-anthropic-key' }),
  rules,
  errorBody: ({ message }) => ({ type: 'error', error: { type: 'invalid_request_error', message } }),
  units: (body) => promptOf(body).map(({ unit }) => unit),
  read(body) {
    const blocks = (type, role) => body.messages.flatMap((m) => (m.role === role ? ofType(type, m.content) : []));
    return {
      system: flat(body.system),
      said: blocks('text', 'user').map(({ text }) => text),
      tools: callableTools(body),
      callIds: blocks('tool_use', 'assistant').map(({ id }) => id),
      resultIds: blocks('tool_result', 'user').map((block) => block.tool_use_id),
      results: blocks('tool_result', 'user').map(({ content }) => flat(content)),
      pictures: imagesOf(body).map(({ media_type, data, url }) => (url ? { url } : picture(media_type, data))),
      schema: body.output_config?.format?.schema,
      maxTokens: body.max_tokens,
    };
  },
  answer: (reply, request, memory) => ({
    ...signThinking(reply, request, memory),
    cached: useCache(request, reply.usage.input, memory),
    dropped: hasBeta(request, BINDING_BETA) ? checkThinking(request, memory).unbound : undefined,
  }),
  events({ text, reasoning, signature, calls, finish, usage, dropped }) {
    const blocks = [
      reasoning !== undefined && [
        { type: 'thinking', thinking: '' },
        ...(reasoning ? [{ type: 'thinking_delta', thinking: reasoning }] : []),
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
    const input_transformations = dropped?.map((path) => ({
      type: 'thinking_dropped',
      path,
      reason: 'prefix_binding_mismatch',
    }));
    const message = { id: 'm', model: 'scripted', role: 'assistant', usage: counted, input_transformations };
    const stop_reason =
      { length: 'max_tokens', filtered: 'refusal' }[finish] ?? (calls.length ? 'tool_use' : 'end_turn');
    return [
      { type: 'message_start', message },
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
