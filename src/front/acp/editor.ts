import type {
  AgentContext,
  ClientCapabilities,
  ClientRequestMethod,
  ClientRequestParamsByMethod,
  ClientRequestResponsesByMethod,
  ElicitationSchema,
  SessionUpdate,
} from '@agentclientprotocol/sdk';
import { isTable } from '../../kernel/index.ts';
import { unlessAborted } from '../../lib/async.ts';
import type { ChoicePrompt } from '../conversation/view.ts';

type Asked = Extract<ClientRequestMethod, 'session/request_permission' | 'elicitation/create'>;

/** The editor, as one session reaches it. */
export class Editor {
  readonly sessionId: string;
  readonly hasForms: boolean;
  readonly #client: AgentContext;

  constructor(client: AgentContext, capabilities: ClientCapabilities | undefined, sessionId: string) {
    this.#client = client;
    this.hasForms = Boolean(capabilities?.elicitation?.form);
    this.sessionId = sessionId;
  }

  /** Updates leave in order. One fails only if the connection has closed, and that ends the session anyway. */
  tell(update: SessionUpdate): void {
    this.#client.notify('session/update', { sessionId: this.sessionId, update }).catch(() => {});
  }

  /** Undefined if the editor answers with an error. An abort does not wait for the editor, which may never answer. */
  async ask<Method extends Asked>(
    method: Method,
    params: ClientRequestParamsByMethod[Method],
    signal: AbortSignal,
  ): Promise<ClientRequestResponsesByMethod[Method] | undefined> {
    signal.throwIfAborted();
    const asked = this.#client.request(method, params, { cancellationSignal: signal }).catch(() => undefined);
    const answer = await unlessAborted(asked, signal);
    signal.throwIfAborted();
    return answer;
  }
}

function schemaFor({ choices, typing }: ChoicePrompt): ElicitationSchema {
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
  prompt: ChoicePrompt,
  editor: Editor,
  signal: AbortSignal,
): Promise<string | undefined> {
  const form = { sessionId: editor.sessionId, message: prompt.title, requestedSchema: schemaFor(prompt) };
  const response = await editor.ask('elicitation/create', { mode: 'form', ...form }, signal);
  const { choice, answer } = response?.action === 'accept' && isTable(response.content) ? response.content : {};
  return [choice, answer].flatMap((given) => (typeof given === 'string' && given.trim()) || []).join('\n') || undefined;
}
