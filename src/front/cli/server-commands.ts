import * as z from 'zod';
import type { Command } from '../../kernel/index.ts';
import { own, runFlags } from './own-commands.ts';

// The flags of the commands that start a server. Parsing needs these, and none of the servers' code.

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

const queueFlags = () => ({
  queue: z.boolean().optional().meta({
    description: 'Hand runs to the workers; the default with HEDDLE_DATABASE_URL',
    negated: 'Drive runs here, even with HEDDLE_DATABASE_URL',
  }),
});

const serveCommand = (commands: readonly Command[]): Command =>
  own({
    name: 'serve',
    description: 'Serve runs and commands over HTTP, with a page to watch them.',
    input: z.strictObject({ ...serverFlags(), ...queueFlags(), ...runFlags(commands, 'session', 'mode') }),
  });

const mcpCommand = (commands: readonly Command[]): Command =>
  own({
    name: 'mcp',
    description: 'Offer search, recall and whole runs to other agents, as an MCP server on stdio.',
    input: z.strictObject(runFlags(commands, 'session', 'mode')),
  });

const acpCommand = (commands: readonly Command[]): Command =>
  own({
    name: 'acp',
    description: 'Run inside an editor, by the Agent Client Protocol on stdio.',
    input: z.strictObject(runFlags(commands, 'session', 'workspace')),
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
