import type { Context, Permission } from 'heddle/pack';
import { bare, isLoopback } from '../../../lib/loopback.ts';
import type { Definition } from './definition.ts';
import { groupNames } from './names.ts';
import { mcpSettings } from './settings.ts';
import { expand } from './variables.ts';

export interface Server {
  readonly name: string;
  /** `mcp__NAME`: its group, the start of its tools' names, and the rule that allows them all. */
  readonly group: string;
  readonly definition: Definition;
  readonly needsNetwork: boolean;
}

interface Hints {
  readonly readOnlyHint?: unknown;
  readonly openWorldHint?: unknown;
}

/** Nothing is known of what a server's tool does. */
const UNKNOWN: readonly Permission[] = ['destroy', 'network'];

const isLocal = (url: string) => isLoopback(bare(URL.parse(url)?.hostname ?? ''));

/** Every configured server, those that are turned off included. */
export async function serversOf(ctx: Context): Promise<Server[]> {
  const entries = Object.entries((await ctx.settings(mcpSettings)).servers ?? {});
  const groups = groupNames(entries.map(([name]) => name));
  return entries.map(([name, definition], index) => ({
    name,
    definition,
    group: groups[index] as string,
    needsNetwork: !!definition.url && !isLocal(expand(definition.url, ctx.env)),
  }));
}

/** One that says nothing of what to start or contact only gives classes, to a server that some other workspace has. */
export const isInUse = ({ definition }: Server): boolean =>
  definition.enabled !== false && !!(definition.command || definition.url || definition.args || definition.cwd);

export function classesOf({ definition, needsNetwork }: Server, tool?: string, hints: Hints = {}): Permission[] {
  const { class: all, classes = {}, trust_hints } = definition;
  const own = tool !== undefined && Object.hasOwn(classes, tool) ? classes[tool] : undefined;
  const reaches = hints.openWorldHint === true || [all].flat().includes('network');
  const hinted: Permission[] | undefined =
    trust_hints && hints.readOnlyHint === true ? (reaches ? ['read', 'network'] : ['read']) : undefined;
  return [...new Set([own ?? hinted ?? all ?? UNKNOWN, needsNetwork ? (['network'] as const) : []].flat())];
}

/** The classes that its tools could turn out to have. */
export const possibleClasses = (server: Server): Permission[][] => [
  classesOf(server),
  ...(server.definition.trust_hints ? [classesOf(server, undefined, { readOnlyHint: true })] : []),
  ...Object.keys(server.definition.classes ?? {}).map((tool) => classesOf(server, tool)),
];
