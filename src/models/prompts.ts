import type { Prompt } from '../kernel/index.ts';

export const prompts: Readonly<Record<string, Prompt>> = {
  'cascade.schema': ({ schema }) =>
    `Reply with one JSON value and nothing else. It must fit this JSON Schema:\n${schema}`,

  'models.check': () => 'Reply with the one word: ready',

  'cascade.retry': ({ problem }) => `That reply could not be used: ${problem}. Reply again, with only the JSON.`,

  'structured.tools': ({ tools }) => `Tools:
${tools}

Each reply of yours is one JSON object: a tool call, or the final answer as {"answer":"..."}. Give optional args only when you need them.

For example, asked "Which port does app.ini set?", you reply:
{"tool":"read_file","args":{"path":"app.ini"}}
The result shows "port = 81", so you reply:
{"answer":"81"}
After a change that was asked for, you reply:
{"answer":"Done."}`,

  'structured.calls': ({ tools }) => `Tools:\n${tools}\n\nEach reply of yours is one JSON object: a tool call.`,

  'structured.result': ({ tool, text, goal }) => `Result of ${tool}:
${text}

The goal: ${goal}
If you can, give the final answer now, in the form {"answer":"..."}`,

  'structured.failure': ({ tool, text }) => `${tool} failed. ${text}`,
};
