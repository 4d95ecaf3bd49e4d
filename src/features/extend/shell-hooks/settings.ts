import { defineSettings, isTable, type Table } from 'heddle/pack';
import * as z from 'zod';
import { scriptsOfLine } from '../../../lib/named-scripts.ts';

/** Each key of [hooks], with Claude Code's name for it. */
export const EVENTS = { before_tool: 'PreToolUse', after_tool: 'PostToolUse', stop: 'Stop' } as const;

export type HookEvent = keyof typeof EVENTS;

export const CLAUDE_FILE = '.claude/settings.json';

/** Plain names must match whole. Anything else is a regular expression, which may match a part. */
export const patternOf = (matcher = ''): RegExp =>
  new RegExp(
    /^\*?$/.test(matcher) ? '' : /^[\w|, -]+$/.test(matcher) ? `^(${matcher.replace(/ *[,|] */g, '|')})$` : matcher,
    'i',
  );

function isPattern(matcher: string): boolean {
  try {
    return Boolean(patternOf(matcher));
  } catch {
    return false;
  }
}

const hook = z.strictObject({
  command: z.string().trim().min(1).max(10_000),
  matcher: z
    .string()
    .max(1000)
    .refine(isPattern, 'expected tool names such as "Edit|Write", or a regular expression')
    .optional(),
  if: z
    .string()
    .regex(/^[\w-]+(\(.*\))?$/s, 'expected a rule such as "Bash(git push *)"')
    .optional(),
  timeout: z.number().positive().max(3600).optional(),
  host: z.boolean().optional(),
});

export type Hook = z.output<typeof hook>;

const hooks = (when: string) => z.array(hook).max(100).default([]).describe(`Commands to run ${when}`);

/** Of values that may not have been validated yet. */
const hooksIn = (values: Table) =>
  Object.keys(EVENTS).flatMap((event) =>
    [values[event]]
      .flat()
      .flatMap((entry) => (isTable(entry) ? { event, command: String(entry.command), host: entry.host } : [])),
  );

export const hookSettings = defineSettings({
  section: 'hooks',
  schema: z.strictObject({
    before_tool: hooks("before each of the model's calls that they match. Exit code 2 refuses the call"),
    after_tool: hooks('after each call that they match. Exit code 2 sends stderr to the model'),
    stop: hooks('when the model has answered. Exit code 2 sends it back to work'),
    claude: z.boolean().default(true).describe(`Read the hooks in the workspace's ${CLAUDE_FILE}, once it is trusted`),
  }),
  env: { HEDDLE_CLAUDE_HOOKS: 'claude' },
  joined: Object.keys(EVENTS),
  sharedFile: {
    name: CLAUDE_FILE,
    enabledBy: 'claude',
    isOptional: true,
    parse: async (text) => (await import('./claude-settings.ts')).parseClaudeHooks(text),
  },
  needsTrust: (key, value, usersOwn) =>
    key === 'claude'
      ? value !== usersOwn && (usersOwn !== undefined || value === false)
      : !(Array.isArray(value) && value.length === 0),
  scripts: (values, root) => hooksIn(values).flatMap(({ command }) => scriptsOfLine(command, root)),
  effects: async (values) =>
    hooksIn(values).map(
      ({ event, command, host }) =>
        `The ${event} hook runs ${JSON.stringify(command)}${host ? ' on this machine, outside the sandbox' : ''}`,
    ),
});
