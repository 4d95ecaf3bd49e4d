import type { Context, Permission } from 'heddle/pack';
import { bare, isLoopback } from '../../../lib/loopback.ts';
import { type Definition, expand } from './definition.ts';
import { mcpSettings } from './settings.ts';

const MAX_SERVER_LENGTH = 30;
/** The shortest limit that a provider puts on a tool's name. */
const MAX_NAME_LENGTH = 64;

const digest = (text: string) => process.getBuiltinModule('node:crypto').hash('sha256', text).slice(0, 8);

/**
 * A form of each name that providers take. One that is too long, or that would be mistaken for another, ends in a digest
 * of the original, so none depends on the order of the list.
 */
function spell(names: readonly string[], room: number, clean: (name: string) => string): string[] {
  const alike = Map.groupBy(names, clean);
  return names.map((name) => {
    const plain = clean(name);
    const fits = plain !== '' && plain.length <= room && (plain === name || alike.get(plain)?.length === 1);
    return fits ? plain : `${plain.slice(0, room - 9)}-${digest(name)}`;
  });
}

const groupNames = (servers: readonly string[]): string[] =>
  spell(servers, MAX_SERVER_LENGTH, (name) => name.replace(/[^a-zA-Z\d-]+/g, '_').replace(/^_|_$/g, '')).map(
    (name) => `mcp__${name}`,
  );

export const toolNames = (group: string, tools: readonly string[]): string[] =>
  spell(tools, MAX_NAME_LENGTH - group.length - 2, (name) => name.replace(/[^\w-]+/g, '_')).map(
    (name) => `${group}__${name}`,
  );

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
