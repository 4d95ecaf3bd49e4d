import type { Prompt } from '../../contracts/index.ts';

export const prompts: Readonly<Record<string, Prompt>> = {
  'cascade.schema': ({ schema }) =>
    `Reply with one JSON value and nothing else. It must fit this JSON Schema:\n${schema}`,

  'cascade.retry': ({ problem }) => `That reply could not be used: ${problem}. Reply again, with only the JSON.`,

  'structured.tools': ({ tools }) => `Tools:
${tools}

Each reply of yours is one JSON object and nothing else.
To use a tool: {"tool":"NAME","args":{...}}
To give the final answer: {"answer":"TEXT"}`,

  'structured.result': ({ tool, text }) => `Result of ${tool}:\n${text}`,

  'structured.failure': ({ tool, text }) => `${tool} failed: ${text}`,
};
