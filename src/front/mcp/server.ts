import {
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
  type Tool,
  type ToolAnnotations,
} from '@modelcontextprotocol/server';
import { type Command, type Event, inputSchema, toFailure, toolName } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import { describeCall } from '../../lib/run.ts';
import { suggest } from '../../lib/suggest.ts';
import { failed, type Guards, type LiveEvent, type Permission, type RunEvent } from '../../protocol/index.ts';
import type { ServedWorkspace } from '../served-workspace.ts';
import { isRun, toResult } from './results.ts';

/** What a person learns from the manual, and another agent has to be told. */
const FOR_AGENTS: ReadonlyMap<string, string> = new Map([
  [
    'run',
    'Heddle works on it alone, with its own model and tools, and sees nothing of your conversation. ' +
      'It may take minutes. The result has the answer, a verdict on the work, and the files that changed. ' +
      'If "stop" is "waiting", the run has a question: answer it with the resume tool.',
  ],
  ['resume', 'Give the "runId" of an earlier result as "run". The result is like that of the run tool.'],
  [
    'verify',
    'Call it when you have changed code, before you say that the work is done. It may take minutes. ' +
      '"verified": a test fails without the change and passes with it, or the tests pin a refactoring, and nothing broke. ' +
      '"rejected": something broke, and the receipt names it. "unchecked": nothing shows that the change works, and the reason says why.',
  ],
]);

/** What a call could do at most. A class that depends on the call counts, unless the server's guards rule it out. */
function annotate(command: Command, { readOnly, noNetwork }: Guards): ToolAnnotations {
  if (isRun(command)) return { readOnlyHint: false, destructiveHint: !readOnly, openWorldHint: !noNetwork };
  const may = (permission: Permission) =>
    command.permissions.includes(permission) || command.permissionsFor !== undefined || command.nests === true;
  return {
    readOnlyHint: readOnly === true || !may('write'),
    // What cannot be taken back needs consent, which a client never has.
    destructiveHint: false,
    openWorldHint: !noNetwork && may('network'),
  };
}

const toTool = (command: Command, guards: Guards): Tool => ({
  name: toolName(command.name),
  description: [command.description, FOR_AGENTS.get(command.name)].filter(Boolean).join(' '),
  inputSchema: inputSchema(command, 'mcp') as Tool['inputSchema'],
  annotations: annotate(command, guards),
});

/** Well under the minute that clients commonly wait, since a model or a command can be silent for longer. */
const HEARTBEAT_MS = 3000;
const MAX_WARNINGS = 10;

function describe(event: RunEvent | LiveEvent): string | undefined {
  switch (event.type) {
    case 'run.started':
    case 'run.resumed':
      // A call that is cancelled gets no result, so this is where its client learns the id.
      return `Run ${event.runId}, on ${event.model}`;
    case 'criteria':
      return `Done when: ${event.criteria.join('; ')}`;
    case 'tool.started':
      return describeCall(event.name, event.input);
    case 'notice':
      return event.message;
    default:
      return undefined;
  }
}

/** Follows one call: tells the client how it goes, if it asked, and keeps the warnings for the result. */
class Progress implements Disposable {
  readonly warnings = new Set<string>();
  readonly #request: ServerContext['mcpReq'];
  readonly #heartbeat = setInterval(() => this.#send(), HEARTBEAT_MS);
  #sent = 0;
  #message = 'Working';

  constructor(request: ServerContext['mcpReq']) {
    this.#request = request;
  }

  see(raw: Event): void {
    const event = raw as RunEvent | LiveEvent;
    if (event.type === 'notice' && event.level === 'warning' && this.warnings.size < MAX_WARNINGS)
      this.warnings.add(event.message);
    const message = describe(event);
    if (!message) return;
    this.#message = oneLine(message, 300);
    this.#send();
  }

  #send(): void {
    const progressToken = this.#request._meta?.progressToken;
    if (progressToken === undefined || this.#request.signal.aborted) return;
    const params = { progressToken, progress: ++this.#sent, message: this.#message };
    // A client that has gone is noticed by the end of stdin.
    this.#request.notify({ method: 'notifications/progress', params }).catch(() => {});
  }

  [Symbol.dispose](): void {
    clearInterval(this.#heartbeat);
  }
}

/** The low-level server, since the registry holds the schemas and `invoke` does the validating. */
export function createServer(served: ServedWorkspace, version: string): Server {
  const instructions = served.workspace
    ? `Heddle is an agent that works in ${served.workspace}. Paths are relative to that folder.`
    : 'Heddle is an agent. This one has no workspace, and so no files.';
  const server = new Server(
    { name: 'heddle', title: 'Heddle', version },
    { capabilities: { tools: {} }, instructions },
  );

  async function call(name: string, input: object, { mcpReq }: ServerContext): Promise<CallToolResult> {
    const commands = await served.commands();
    const command = commands.find((offered) => toolName(offered.name) === name);
    if (!command) {
      const names = commands.map((offered) => toolName(offered.name));
      const problem = `There is no tool "${oneLine(name, 80)}". ${suggest(name, names)}`;
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, problem);
    }
    using progress = new Progress(mcpReq);
    const outcome = await served
      .invoke(command.name, input, { signal: mcpReq.signal, onEvent: (event) => progress.see(event) })
      .catch(() => failed('cancelled', 'The call was stopped.'));
    return toResult(outcome, { command, input, warnings: progress.warnings });
  }

  server.setRequestHandler('tools/list', async () => {
    await using scope = served.scope();
    return { tools: (await served.commands()).map((command) => toTool(command, scope.guards)) };
  });

  server.setRequestHandler('tools/call', async ({ params }, ctx) => {
    const result = await call(params.name, params.arguments ?? {}, ctx).catch((error) => {
      if (error instanceof ProtocolError) throw error;
      return toResult(toFailure(error));
    });
    return server.projectCallToolResult(result, undefined);
  });

  return server;
}
