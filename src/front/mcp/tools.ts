import type { Tool, ToolAnnotations } from '@modelcontextprotocol/server';
import { type Command, inputSchema, toolName } from '../../kernel/index.ts';
import type { Guards, Permission } from '../../protocol/index.ts';

/** What a person learns from the manual, and another agent has to be told. */
const ABOUT_RUNS: ReadonlyMap<string, string> = new Map([
  [
    'run',
    'Heddle works on it alone, with its own model and tools, and sees nothing of your conversation. ' +
      'It may take minutes. The result has the answer, a verdict on the work, and the files that changed. ' +
      'If "stop" is "waiting", the run has a question: answer it with the resume tool.',
  ],
  ['resume', 'Give the "runId" of an earlier result as "run". The result is like that of the run tool.'],
]);

export const isRun = ({ name }: Command): boolean => ABOUT_RUNS.has(name);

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

export const toTool = (command: Command, guards: Guards): Tool => ({
  name: toolName(command.name),
  description: [command.description, ABOUT_RUNS.get(command.name)].filter(Boolean).join(' '),
  inputSchema: inputSchema(command, 'mcp') as Tool['inputSchema'],
  annotations: annotate(command, guards),
});
