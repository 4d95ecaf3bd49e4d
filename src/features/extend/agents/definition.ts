import type { ChatRole, Context, SubAgent } from 'heddle/pack';
import type { Found } from '../skills/skill.ts';
import { toolsNamed } from '../tool-names.ts';

/** A file names a role, and never a model, so only the user's settings say where work is sent. */
const ROLES: readonly (readonly [RegExp, ChatRole | undefined])[] = [
  [/haiku|^fast$/i, 'fast'],
  [/opus|^plan$/i, 'plan'],
  [/sonnet|^(inherit|agent|)$/i, undefined],
];

const roleRow = ({ fields }: Found) => ROLES.find(([pattern]) => pattern.test(fields.get('model') ?? ''));

export const roleOf = (found: Found): ChatRole | undefined => roleRow(found)?.[1];

const namesIn = (list = ''): string[] => list.match(/[\w*][\w*-]*(\([^)]*\))?/g) ?? [];

/** A name with a pattern, as in `Bash(git:*)`, gives no tool: the whole tool would be more than the file allows. */
const toolsFor = (name: string, ctx: Context) =>
  toolsNamed(name).filter((tool) => /^mcp__[\w-]+__[\w-]+$/.test(tool) || ctx.command(tool));

export function subAgentOf(found: Found, ctx: Context): SubAgent {
  const { name, body, fields } = found;
  const listed = namesIn(fields.get('tools'));
  const hasAll = !fields.get('tools') || listed.some((tool) => /^(\*|all)$/i.test(tool));
  const denied = namesIn(fields.get('disallowedtools') ?? fields.get('disallowed-tools'));
  const guards = {
    tools: hasAll ? undefined : [...new Set(listed.flatMap((tool) => toolsFor(tool, ctx)))],
    withheld: denied.length > 0 ? denied.flatMap((tool) => toolsNamed(tool.replace(/\(.*/, ''))) : undefined,
  };
  return { name, instructions: body, role: roleOf(found), guards };
}

/** What a file asks for, and does not get. */
export function unmetIn(found: Found, ctx: Context): string[] {
  const listed = found.kind === 'agents' ? namesIn(found.fields.get('tools')) : [];
  const unknown = listed.filter((name) => !/^(\*|all)$/i.test(name) && toolsFor(name, ctx).length === 0);
  return [
    ...(unknown.length > 0 ? [`It goes without these, which name no tool here: ${unknown.join(', ')}.`] : []),
    ...(roleRow(found) ? [] : ['Its model is ignored. Name haiku, sonnet, opus or inherit, which stand for roles.']),
  ];
}
