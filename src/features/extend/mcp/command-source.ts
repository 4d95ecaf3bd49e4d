import {
  type Command,
  type Context,
  couldBeConsented,
  defineService,
  forbiddenBy,
  type Group,
  HeddleError,
  isRemote,
  needsConsent,
  type Permission,
  warning,
} from 'heddle/pack';
import { head, oneLine } from '../../../lib/clip.ts';
import { mcpServerOf } from '../../../lib/mcp-names.ts';
import { isInUse, possibleClasses, type Server, serversOf } from './servers.ts';

/** What all the servers' lines may add to a request, in bytes. */
const ROOM_FOR_LINES = 900;
const MAX_DESCRIPTION_LENGTH = 80;

interface Offer extends Server {
  /** The classes that its tools could turn out to have. */
  readonly possible: readonly Permission[][];
  /** Set if some of those need consent, which nobody could give. */
  readonly isUnattended: boolean;
  /** Its line in the model's list of groups. */
  readonly listed: Group;
}

function groupOf({ group, definition }: Server, count: number): Group {
  const room = Math.floor(ROOM_FOR_LINES / count) - group.length - 4;
  const sizeOf = (text: string) => Buffer.byteLength(JSON.stringify(text)) - 2;
  let description = room > 8 ? oneLine(definition.description ?? '', Math.min(room, MAX_DESCRIPTION_LENGTH)) : '';
  // No character takes more than six bytes, so this cuts no more than it must.
  while (description && sizeOf(description) > room)
    description = head(description, description.length - Math.ceil((sizeOf(description) - room) / 6));
  return { name: group, description };
}

/** Why no tool of a server could be called here, whatever a person says. */
function whyBarred(server: Offer, { guards, caller }: Pick<Context, 'guards' | 'caller'>): string | undefined {
  if (isRemote(caller)) return `its tools are not offered to the ${caller} surface`;
  if (caller === 'model' && guards.tools?.some((name) => mcpServerOf(name) === server.group) === false)
    return "none of its tools is among this run's";
  const bars = server.possible.map((classes) => forbiddenBy(guards, classes));
  return bars.every(Boolean) ? bars[0] : undefined;
}

const lacksConsent = ({ isUnattended, possible }: Offer, { guards }: Context) =>
  isUnattended && possible.every((classes) => classes.some(needsConsent) || forbiddenBy(guards, classes));

async function offersOf(ctx: Context): Promise<Offer[]> {
  const servers = (await serversOf(ctx)).filter(isInUse);
  const offers = servers.map(async (server) => {
    const possible = possibleClasses(server);
    const isUnattended = possible.flat().some(needsConsent) && !(await couldBeConsented(server.group, ctx));
    return { ...server, possible, isUnattended, listed: groupOf(server, servers.length) };
  });
  return Promise.all(offers);
}

/** The servers of one run, as groups of tools. It starts nothing, and imports nothing, until one is loaded. */
export const mcpServers = defineService('run', async (scope) => {
  const offers = await offersOf(scope);
  const offerOf = (group: string | undefined) => offers.find((server) => server.group === group);
  const told = new Set<Server>();

  function warnOnce(servers: readonly Server[], subject: string, ctx: Context): void {
    const first = servers.find((server) => !told.has(server));
    if (!first) return;
    for (const server of servers) told.add(server);
    const key = /^[\w-]+$/.test(first.name) ? first.name : JSON.stringify(first.name);
    const remedy = `Pass --allow ${first.group} (or one tool's name), or set a class under [mcp.servers.${key}].`;
    ctx.emit(warning(`${subject} are left out, because nobody is here to approve their calls. ${remedy}`));
  }

  return {
    groups: (ctx: Context) =>
      offers.flatMap((server) => (whyBarred(server, ctx) || lacksConsent(server, ctx) ? [] : server.listed)),

    groupOf(name: string) {
      const group = mcpServerOf(name);
      return group !== name && offerOf(group) ? group : undefined;
    },

    async load(group: string, ctx: Context): Promise<Command[]> {
      const server = offerOf(group);
      if (!server) return [];
      // A failure to load stands, so it must not come from a read-only mode that the run may leave.
      const bar = whyBarred(server, { caller: ctx.caller, guards: { ...ctx.guards, readOnly: scope.guards.readOnly } });
      if (bar) throw new HeddleError('forbidden', `The MCP server "${server.name}" was not used: ${bar}.`);
      const commands = await (await import('./tool-commands.ts')).commandsOf(server, server.listed, ctx);
      for (const { name, permissions } of ctx.caller === 'model' ? commands : []) {
        if (!permissions.some(needsConsent) || forbiddenBy(ctx.guards, permissions)) continue;
        if (ctx.guards.tools?.includes(name) === false || (await couldBeConsented(name, ctx))) continue;
        warnOnce([server], `Some tools of the MCP server "${server.name}", such as ${name},`, ctx);
        break;
      }
      return commands;
    },

    /** Tells the person of the servers that are left out whole. */
    warnOfUnattended(ctx: Context): undefined {
      const left = offers.filter((server) => lacksConsent(server, ctx) && !whyBarred(server, ctx));
      const names = left.map(({ name }) => `"${name}"`).join(', ');
      warnOnce(left, `The tools of the MCP server${left.length > 1 ? 's' : ''} ${names}`, ctx);
    },
  };
});

export const mcpInstructions = async (ctx: Context) => (await ctx.require(mcpServers)).warnOfUnattended(ctx);
