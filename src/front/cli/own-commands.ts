import * as z from 'zod';
import { type Command, defineCommand } from '../../kernel/index.ts';
import { nothing } from '../../protocol/index.ts';

// The command line carries these out itself. They are commands so that they are parsed, listed and completed as any other.

export const own = (command: Pick<Command, 'name' | 'description' | 'input' | 'cli'>): Command =>
  defineCommand({ ...command, permissions: ['read'], run: () => nothing('Only the command line can do this.') });

/** The flags of `run`, for a command that starts runs of its own. */
export function runFlags(commands: readonly Command[], ...without: string[]): z.ZodRawShape {
  const flags = Object.entries(commands.find(({ name }) => name === 'run')?.input.shape ?? {});
  return Object.fromEntries(
    flags.filter(([name]) => !['goal', 'history', 'queue', 'repo', 'commit', 'follow', ...without].includes(name)),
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
    input: z.strictObject({ resume, ...flags }),
  });
}

export const SHELLS = ['bash', 'zsh', 'fish'] as const;

export const completionsCommand = (): Command =>
  own({
    name: 'completions',
    description: 'Print a script that completes commands and flags in a shell.',
    input: z.strictObject({ shell: z.enum(SHELLS).describe(SHELLS.join(', ')) }),
    cli: { positional: ['shell'] },
  });
