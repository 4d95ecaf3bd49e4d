import type { ElicitationSchema } from '@agentclientprotocol/sdk';
import { isTable } from '../../kernel/index.ts';
import type { Choosing } from '../conversation/view.ts';
import type { Editor } from './editor.ts';

function schemaFor({ choices, typing }: Choosing): ElicitationSchema {
  const oneOf = choices.map(({ value, label, hint }) => ({
    const: value,
    title: label,
    description: hint || undefined,
  }));
  const choice = { type: 'string', title: 'Choice', oneOf } as const;
  if (typing !== 'answer') return { type: 'object', properties: { choice }, required: ['choice'] };
  if (choices.length === 0)
    return { type: 'object', properties: { answer: { type: 'string', title: 'Your answer' } }, required: ['answer'] };
  return { type: 'object', properties: { choice, answer: { type: 'string', title: 'Or your own answer' } } };
}

/** Undefined if the person declines, or fills nothing in. */
export async function chooseByForm(
  choosing: Choosing,
  editor: Editor,
  signal: AbortSignal,
): Promise<string | undefined> {
  const form = { sessionId: editor.sessionId, message: choosing.title, requestedSchema: schemaFor(choosing) };
  const response = await editor.ask('elicitation/create', { mode: 'form', ...form }, signal);
  const { choice, answer } = response?.action === 'accept' && isTable(response.content) ? response.content : {};
  return [choice, answer].flatMap((given) => (typeof given === 'string' && given.trim()) || []).join('\n') || undefined;
}
