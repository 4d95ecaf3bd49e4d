import { digest, first, flat, halves, picture, sign, subschemas, verify } from './shared.js';

const DECLARATION = 'generated SDK https://hexdocs.pm/geminix/Geminix.V1beta.FunctionDeclaration.html';

// This stands in for the signature of a call that Gemini did not make.
const NO_SIGNATURE = 'skip_thought_signature_validator';

const versionOf = (model) => Number.parseFloat(/gemini-([\d.]+)/.exec(model)?.[1]);
const declarations = ({ tools = [] }) => tools.flatMap((tool) => tool.functionDeclarations ?? []);
const having = (key, content) => (content?.parts ?? []).filter((part) => part[key]);

const rules = [
  {
    name: 'thinking has a level from Gemini 3 on, or else a budget',
    source: 'https://ai.google.dev/gemini-api/docs/thinking',
    check({ body, model }) {
      const { thinkingLevel, thinkingBudget } = body.generationConfig?.thinkingConfig ?? {};
      if (!thinkingLevel)
        return thinkingBudget > (/pro/.test(model) ? 32_768 : 24_576) && 'The thinking budget is invalid.';
      if (thinkingBudget !== undefined) return 'You can only set only one of thinking budget and thinking level.';
      const isTaken = !(versionOf(model) < (thinkingLevel === 'xhigh' ? 4 : 3));
      return !isTaken && 'Thinking level is not supported for this model.';
    },
  },
  {
    name: 'tool names fit the pattern',
    source: DECLARATION,
    check: ({ body }) =>
      first(
        declarations(body),
        ({ name }, i) => !/^[\w:.-]{1,64}$/.test(name) && `function_declarations[${i}].name: Invalid function name.`,
      ),
  },
  {
    name: 'a tool has one schema, which is of an object',
    source: DECLARATION,
    check: ({ body }) =>
      first(
        declarations(body),
        ({ parameters, parametersJsonSchema: schema }, i) =>
          schema &&
          (parameters || schema.type !== 'object') &&
          `function_declarations[${i}].parameters_json_schema: must describe an object, and excludes parameters.`,
      ),
  },
  {
    name: "a reference in a reply's schema stands alone",
    source: 'SDK https://github.com/googleapis/js-genai/blob/main/src/types.ts',
    check: ({ schema }) =>
      subschemas(schema).some(({ node }) => node.$ref && Object.keys(node).some((key) => !key.startsWith('$'))) &&
      'response_json_schema: a schema with $ref may have no other properties, except those starting with $.',
  },
  {
    name: 'maxOutputTokens is within the limit',
    source: 'issue thread https://github.com/stackblitz-labs/bolt.diy/issues/955',
    check({ maxTokens, model }) {
      const limit = versionOf(model) < 2.5 ? 8192 : versionOf(model) < 4 ? 65_536 : undefined;
      return (
        maxTokens > limit &&
        `Unable to submit request because it has a maxOutputTokens value of ${maxTokens} but the supported range is from 1 (inclusive) to ${limit + 1} (exclusive). Update the value and try again.`
      );
    },
  },
  {
    name: 'calls follow a user turn',
    source: 'issue thread https://github.com/google-gemini/gemini-cli/issues/11814',
    check: ({ body: { contents } }) =>
      contents.some((content, i) => having('functionCall', content).length && contents[i - 1]?.role !== 'user') &&
      'Please ensure that function call turn comes immediately after a user turn or after a function response turn.',
  },
  {
    name: 'responses follow their calls',
    source: 'issue thread https://github.com/langchain-ai/langchain/issues/27799',
    check: ({ body: { contents } }) =>
      contents.some(
        (content, i) => having('functionResponse', content).length && !having('functionCall', contents[i - 1]).length,
      ) && 'Please ensure that function response turn comes immediately after a function call turn.',
  },
  {
    name: 'one turn has all the responses',
    source: 'issue thread https://github.com/google-gemini/gemini-cli/issues/16543',
    check: ({ body: { contents } }) =>
      contents.some(
        (content, i) => having('functionCall', content).length !== having('functionResponse', contents[i + 1]).length,
      ) &&
      'Please ensure that the number of function response parts is equal to the number of function call parts of the function call turn.',
  },
  {
    name: 'each step of the current turn has its signature',
    source: 'https://ai.google.dev/gemini-api/docs/thought-signatures',
    check({ body: { contents }, model }) {
      const start = contents.findLastIndex((content) => content.role === 'user' && having('text', content).length);
      return (
        versionOf(model) >= 3 &&
        contents.slice(start + 1).some((content) => {
          const [call] = having('functionCall', content);
          return call && !call.thoughtSignature;
        }) &&
        'Function call is missing a thought_signature in functionCall parts. This is required for tools to work correctly.'
      );
    },
  },
  {
    name: 'a signature is genuine',
    source: 'issue thread https://github.com/OpenRouterTeam/ai-sdk-provider/issues/418',
    check: ({ body }, memory) =>
      body.contents
        .flatMap((content) => having('thoughtSignature', content))
        .some(({ thoughtSignature: signature }) => signature !== NO_SIGNATURE && !verify(signature, memory).length) &&
      'Corrupted thought signature.',
  },
];

export const gemini = {
  provider: 'google',
  matches: (url) => url.includes(':streamGenerateContent'),
  env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: 'test-gemini-key' }),
  unwrap: ({ url }) => ({ model: /models\/([^:]+):/.exec(url)?.[1] }),
  rules,
  errorBody: ({ status, message }) => ({ error: { code: status, message, status: 'INVALID_ARGUMENT' } }),
  units: (body) => [
    ...declarations(body),
    ...(body.systemInstruction?.parts ?? []),
    ...body.contents.flatMap(({ role, parts }) => parts.map((part) => ({ role, ...part }))),
  ],
  read(body) {
    const { systemInstruction, contents, generationConfig } = body;
    const parts = (role) => contents.flatMap((content) => (content.role === role ? content.parts : []));
    const answers = parts('user').flatMap(({ functionResponse }) => functionResponse ?? []);
    return {
      system: flat(systemInstruction?.parts),
      said: parts('user').flatMap(({ text }) => text ?? []),
      tools: declarations(body).map(({ name }) => name),
      callIds: parts('model').flatMap(({ functionCall: call }) => (call ? [call.id] : [])),
      resultIds: answers.map(({ id }) => id),
      results: answers.map(({ response }) => response.content ?? response.error),
      pictures: parts('user')
        .flatMap((part) => part.functionResponse?.parts ?? part)
        .flatMap(({ inlineData: image }) => (image ? picture(image.mimeType, image.data) : [])),
      schema: generationConfig?.responseJsonSchema,
      maxTokens: generationConfig?.maxOutputTokens,
    };
  },
  answer: (reply, { body, model }, memory) => ({
    signature: sign([digest(reply.calls)], reply.signature, memory),
    reasoning: versionOf(model) && !body.generationConfig?.thinkingConfig?.includeThoughts ? '' : reply.reasoning,
    // Arguments arrive as an object, so a call that was cut off does not arrive at all.
    calls: reply.calls.filter(({ isCut }) => !isCut),
  }),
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
