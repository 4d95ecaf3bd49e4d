import {
  type Command,
  type CommandSource,
  type Context,
  couldBeConsented,
  defineContract,
  forbiddenBy,
  type Group,
  HeddleError,
  isRemote,
  needsConsent,
  type Permission,
  type RunHooks,
  warning,
} from 'heddle/pack';
import { head, oneLine } from '../../../lib/clip.ts';
import { mcpServerOf } from '../../../lib/mcp-names.ts';
import { isInUse, possibleClasses, type Server, serversOf } from './servers.ts';

/** What all the servers' lines may add to a request, in bytes. */
const ROOM_FOR_LINES = 900;
const LONGEST_DESCRIPTION = 80;

interface Offer extends Server {
  /** The classes that its tools could turn out to have. */
  readonly possible: readonly Permission[][];
}

function groupOf({ group, definition }: Server, count: number): Group {
  const room = Math.floor(ROOM_FOR_LINES / count) - group.length - 4;
  const sizeOf = (text: string) => Buffer.byteLength(JSON.stringify(text)) - 2;
  let description = room > 8 ? oneLine(definition.description ?? '', Math.min(room, LONGEST_DESCRIPTION)) : '';
  // No character takes more than six bytes, so this cuts no more than it must.
  while (description && sizeOf(description) > room)
    description = head(description, description.length - Math.ceil((sizeOf(description) - room) / 6));
  return { name: group, description };
}

/** Why no tool of a server could be called here, whatever a person says. */
function barOn(server: Offer, { guards, caller }: Pick<Context, 'guards' | 'caller'>): string | undefined {
  if (isRemote(caller)) return `its tools are not offered to the ${caller} surface`;
  if (caller === 'model' && guards.tools?.some((name) => mcpServerOf(name) === server.group) === false)
    return "none of its tools is among this run's";
  const bars = server.possible.map((classes) => forbiddenBy(guards, classes));
  return bars.every(Boolean) ? bars[0] : undefined;
}

/** The servers of one run. It starts nothing, and imports nothing, until one is loaded. */
export class Source implements CommandSource {
  readonly #scope: Context;
  readonly #groups: ReadonlyMap<Offer, Group>;
  /** Those for which nobody could give consent. */
  readonly #unattended: ReadonlySet<Server>;
  readonly #told = new Set<Server>();

  private constructor(scope: Context, servers: readonly Offer[], unattended: readonly Server[]) {
    this.#scope = scope;
    this.#groups = new Map(servers.map((server) => [server, groupOf(server, servers.length)]));
    this.#unattended = new Set(unattended);
  }

  static async open(ctx: Context): Promise<Source> {
    const servers = (await serversOf(ctx))
      .filter(isInUse)
      .map((server) => ({ ...server, possible: possibleClasses(server) }));
    const asking = servers.filter(({ possible }) => possible.some((classes) => classes.some(needsConsent)));
    const consented = await Promise.all(asking.map(({ group }) => couldBeConsented(group, ctx)));
    return new Source(
      ctx,
      servers,
      asking.filter((_, index) => !consented[index]),
    );
  }

  groups(ctx: Context): Group[] {
    return [...this.#groups].flatMap(([server, group]) =>
      barOn(server, ctx) || this.#lacksConsent(server, ctx) ? [] : group,
    );
  }

  groupOf(name: string): string | undefined {
    const group = mcpServerOf(name);
    return group !== name && this.#server(group) ? group : undefined;
  }

  async load(name: string, ctx: Context): Promise<Command[]> {
    const server = this.#server(name);
    const group = server && this.#groups.get(server);
    if (!server || !group) return [];
    // A failure to load stands, so it must not come from a read-only mode that the run may leave.
    const bar = barOn(server, { caller: ctx.caller, guards: { ...ctx.guards, readOnly: this.#scope.guards.readOnly } });
    if (bar) throw new HeddleError('forbidden', `The MCP server "${server.name}" was not used: ${bar}.`);
    const commands = await (await import('./tools.ts')).commandsOf(server, group, ctx);
    if (ctx.caller !== 'model') return commands;
    for (const command of commands) {
      const { permissions } = command;
      if (!permissions.some(needsConsent) || forbiddenBy(ctx.guards, permissions)) continue;
      if (ctx.guards.tools?.includes(command.name) === false || (await couldBeConsented(command.name, ctx))) continue;
      this.#tell([server], `Some tools of the MCP server "${server.name}", such as ${command.name},`, ctx);
      break;
    }
    return commands;
  }

  /** Tells the person of the servers that are left out whole. */
  announce(ctx: Context): void {
    const left = [...this.#groups.keys()].filter((server) => this.#lacksConsent(server, ctx) && !barOn(server, ctx));
    const names = left.map(({ name }) => `"${name}"`).join(', ');
    this.#tell(left, `The tools of the MCP server${left.length > 1 ? 's' : ''} ${names}`, ctx);
  }

  #tell(servers: readonly Server[], subject: string, ctx: Context): void {
    const first = servers.find((server) => !this.#told.has(server));
    if (!first) return;
    for (const server of servers) this.#told.add(server);
    const key = /^[\w-]+$/.test(first.name) ? first.name : JSON.stringify(first.name);
    const remedy = `Pass --allow ${first.group} (or one tool's name), or set a class under [mcp.servers.${key}].`;
    ctx.emit(warning(`${subject} are left out, because nobody is here to approve their calls. ${remedy}`));
  }

  #lacksConsent(server: Offer, { guards }: Context): boolean {
    return (
      this.#unattended.has(server) &&
      server.possible.every((classes) => classes.some(needsConsent) || forbiddenBy(guards, classes))
    );
  }

  #server(group: string | undefined): Offer | undefined {
    return [...this.#groups.keys()].find((server) => server.group === group);
  }
}

export const Servers = defineContract<Source>('McpServers');

export const briefing: Required<RunHooks>['instructions'] = async (ctx) =>
  void (await ctx.require(Servers)).announce(ctx);
