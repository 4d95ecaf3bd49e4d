import * as z from 'zod';
import {
  type Command,
  type Context,
  defineCommand,
  type Group,
  inputSchema,
  messageOf,
  observeValue,
  remember,
  sourcesOf,
  toolName,
} from '../../kernel/index.ts';
import { once } from '../../lib/once.ts';
import { ownWords } from '../../lib/piped.ts';
import { suggest } from '../../lib/suggest.ts';
import { failed, type OfferedTool, type Outcome, produced, warning } from '../../protocol/index.ts';
import { AGENT_GROUP } from '../modes.ts';
import { groupKey, type RunState } from '../state.ts';
import { subAgentsOf } from '../sub-agents.ts';

/** A command as a model is offered it. */
export const toolSpecOf = once(
  (command: Command): OfferedTool => ({
    name: toolName(command.name),
    description: command.description,
    schema: inputSchema(command, 'model'),
    group: command.group?.name,
  }),
);

/** What a model is told of a call's outcome. */
export function observationOf(command: Command | undefined, outcome: Outcome): string {
  if (outcome.kind === 'nothing') return outcome.reason;
  if (outcome.kind === 'failed') {
    const spec = outcome.code === 'invalid_input' && command && toolSpecOf(command);
    const hint =
      spec && /^(Bad|The) arguments/.test(outcome.reason) ? ` The schema is ${JSON.stringify(spec.schema)}` : '';
    return `Error: ${outcome.reason}${hint}`;
  }
  const { value } = outcome;
  try {
    return observeValue(command, value);
  } catch (error) {
    return `The call succeeded, but its result cannot be shown: ${messageOf(error)}`;
  }
}

/** The groups of these commands, and then those that sources offer, each once. Loading one changes neither it nor the order. */
async function groupsOf(commands: readonly Command[], ctx: Context): Promise<Group[]> {
  const offered = (await sourcesOf(ctx)).flatMap((source) => source.groups(ctx));
  const own = commands.flatMap(({ group }) => (group && !offered.some(({ name }) => name === group.name) ? group : []));
  return [...new Map([...own, ...offered].map((group) => [group.name, group])).values()];
}

export const loadTools = defineCommand({
  name: 'load_tools',
  description: 'Load more tools. The groups:',
  permissions: ['read'],
  paths: () => [],
  surfaces: ['model'],
  input: () => z.strictObject({ group: z.string() }),
  async run({ group }, ctx) {
    await ctx.load(group);
    const commands = await ctx.catalogue();
    const members = commands.filter((command) => command.group?.name === group);
    if (members.length === 0) {
      const groups = (await groupsOf(commands, ctx)).map(({ name }) => name);
      if (!groups.includes(group))
        return failed('invalid_input', `There is no group "${group}". ${suggest(group, groups)}`);
      const why = "they need a person's consent and nobody is here to give it, or the run's guards rule them out";
      return failed('forbidden', `This run may use none of the tools of "${group}": ${why}.`);
    }
    remember(ctx, groupKey(group), 'loaded');
    return produced(`You can now call: ${members.map(({ name }) => toolName(name)).join(', ')}.`);
  },
});

async function findListed(name: string, ctx: Context): Promise<void> {
  if (!(await ctx.find(name))) throw new Error(`There is no tool "${name}", though it is listed for this run.`);
}

/** The tools that the model is shown: the core ones, the groups that it has loaded, and a line for each other group. */
export class Catalogue {
  readonly #sought = new Set<string>();
  readonly #cued = new Map<RegExp, boolean>();

  /** A group stays for the rest of the session once the model has been `told` of its tools. */
  async offered({ memory, start }: RunState, told: readonly OfferedTool[], ctx: Context): Promise<OfferedTool[]> {
    await this.#seek(memory, ctx);
    const commands = await ctx.catalogue();
    const groups = await groupsOf(commands, ctx);
    const core = commands.filter((command) => !command.group && command !== loadTools);
    const grouped = commands.filter(({ group }) => group);
    // With `load_tools` out of reach, as when an embedder lists the tools, the groups are simply offered.
    if (groups.length === 0 || !commands.includes(loadTools)) return [...core, ...grouped].map(toolSpecOf);

    const lines = groups.map(({ name, description }) => (description ? `${name}: ${description}` : name));
    const loader = { ...toolSpecOf(loadTools), description: [loadTools.description, ...lines].join('\n') };
    const hasSubAgents = (await subAgentsOf(ctx)).length > 0;
    const isLoaded = ({ name, cue }: Group) =>
      (hasSubAgents && name === AGENT_GROUP.name) ||
      memory[groupKey(name)] ||
      told.some(({ group }) => group === name) ||
      (cue && this.#isCued(cue, ownWords(start.prompt ?? start.goal)));
    const loaded = grouped.filter(({ group }) => group && isLoaded(group));
    // A source's group from an earlier turn is not loaded again until one of its tools is called.
    const idle = groups.filter(({ name }) => !grouped.some(({ group }) => group?.name === name));
    const dormant = told.filter(({ group }) => idle.some(({ name }) => name === group));
    return [...core.map(toolSpecOf), loader, ...loaded.map(toolSpecOf), ...dormant];
  }

  /**
   * Gets from their sources the groups that were loaded before a resume, and the tools that an embedder has listed. Each
   * is tried once. A group may come within reach only at a later step, when the run leaves a read-only mode.
   */
  async #seek(memory: RunState['memory'], ctx: Context): Promise<void> {
    const isNew = (key: string) => !this.#sought.has(key) && this.#sought.add(key);
    const groups = (await groupsOf([], ctx)).filter(({ name }) => memory[groupKey(name)] && isNew(groupKey(name)));
    const listed = (ctx.guards.tools ?? []).filter(isNew);
    const seeking = [...groups.map(({ name }) => ctx.load(name)), ...listed.map((name) => findListed(name, ctx))];
    const failures = (await Promise.allSettled(seeking)).filter((sought) => sought.status === 'rejected');
    ctx.signal.throwIfAborted();
    for (const message of new Set(failures.map(({ reason }) => messageOf(reason)))) ctx.emit(warning(message));
  }

  #isCued(cue: RegExp, goal: string): boolean {
    const isCued = this.#cued.get(cue) ?? cue.test(goal);
    this.#cued.set(cue, isCued);
    return isCued;
  }
}
