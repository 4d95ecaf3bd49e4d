import * as z from 'zod';
import { type Command, defineCommand } from '../../kernel/index.ts';
import { nothing } from '../../protocol/index.ts';

// The command line carries these out itself. They are commands so that they are parsed, listed and completed as any other.
// Each is made only when it is needed, and none needs its front end's code, which keeps start-up short.

const own = (command: Pick<Command, 'name' | 'description' | 'input' | 'cli'>): Command =>
  defineCommand({ ...command, permissions: ['read'], run: () => nothing('Only the command line can do this.') });

/** The flags of `run`, for a command that starts runs of its own. */
function runFlags(commands: readonly Command[], ...without: string[]): z.ZodRawShape {
  const flags = Object.entries(commands.find(({ name }) => name === 'run')?.input.shape ?? {});
  return Object.fromEntries(
    flags.filter(
      ([name]) => !['goal', 'history', 'outputSchema', 'queue', 'repo', 'commit', 'follow', ...without].includes(name),
    ),
  );
}

/** A conversation takes the flags of each of its runs. */
export function chatCommand(commands: readonly Command[]): Command {
  const flags = runFlags(commands);
  const resume = z.string().optional().meta({
    description: 'Go on with a session: its id, a run\'s, or "last". With none, pick one',
    valueName: 'id',
    bare: true,
  });
  return own({
    name: 'chat',
    description:
      'Talk in plain lines, for pipes, dumb terminals and screen readers. "heddle" alone takes the same flags.',
    input: z.strictObject({ goal: z.string().optional().describe('The first message'), resume, ...flags }),
    cli: { positional: ['goal'] },
  });
}

const hostName = z
  .string()
  .regex(/^([\w.-]+|\[?[\da-f]*:[\da-f]*:[\da-f:.]*\]?)$/i, 'expected a name or an address, with no scheme or port');
const origin = z
  .string()
  .refine(
    (text) => /^https?:\/\/[^/*@?#]+\/?$/i.test(text) && URL.canParse(text),
    'expected an origin, such as https://heddle.example.com',
  );

export const serverFlags = () => ({
  host: hostName.default('127.0.0.1').meta({ description: 'The address to listen on', valueName: 'address' }),
  port: z.int().min(0).max(65_535).default(4335).describe('The port to listen on; 0 picks a free one'),
  maxRuns: z.int().min(1).default(4).describe('The most runs to drive at once'),
  allowHost: z
    .array(hostName)
    .default([])
    .meta({ description: 'Another name by which clients reach this server', valueName: 'name' }),
  allowOrigin: z
    .array(origin)
    .default([])
    .meta({ description: 'Where a reverse proxy that rewrites Host shows the page', valueName: 'origin' }),
});

function serveCommand(commands: readonly Command[]): Command {
  const queue = z.boolean().optional().meta({
    description: 'Hand runs to the workers; the default with HEDDLE_DATABASE_URL',
    negated: 'Drive runs here, even with HEDDLE_DATABASE_URL',
  });
  return own({
    name: 'serve',
    description: 'Serve runs and commands over HTTP, with a page to watch them.',
    input: z.strictObject({ ...serverFlags(), queue, ...runFlags(commands, 'attach', 'session', 'mode') }),
  });
}

const mcpCommand = (commands: readonly Command[]): Command =>
  own({
    name: 'mcp',
    description: 'Offer search, recall, verdicts and whole runs to other agents, as an MCP server on stdio.',
    input: z.strictObject(runFlags(commands, 'attach', 'session', 'mode')),
  });

const acpCommand = (commands: readonly Command[]): Command =>
  own({
    name: 'acp',
    description: 'Run inside an editor, by the Agent Client Protocol on stdio.',
    input: z.strictObject(runFlags(commands, 'attach', 'session', 'workspace')),
  });

function workerCommand(commands: readonly Command[]): Command {
  const { name, description, input } = commands.find((command) => command.name === 'worker') as Command;
  return own({ name, description, input });
}

export const SERVER_COMMANDS: ReadonlyMap<string, (commands: readonly Command[]) => Command> = new Map([
  ['serve', serveCommand],
  ['mcp', mcpCommand],
  ['acp', acpCommand],
  ['worker', workerCommand],
]);

export const setupCommand = (): Command =>
  own({ name: 'setup', description: 'Choose a model, check it, and save it with its key.', input: z.strictObject({}) });

export const SHELLS = ['bash', 'zsh', 'fish'] as const;

export const completionsCommand = (): Command =>
  own({
    name: 'completions',
    description: 'Print a script that completes commands and flags in a shell.',
    input: z.strictObject({ shell: z.enum(SHELLS).describe(SHELLS.join(', ')) }),
    cli: { positional: ['shell'] },
  });
