import { type Command, type Context, type Group, inputSchema, messageOf, toolName } from '../kernel/index.ts';
import { ownWords } from '../lib/piped.ts';
import { type OfferedTool, warning } from '../protocol/index.ts';
import { groupKey, groupsOf, loadTools } from './load-tools.ts';
import type { RunState } from './state.ts';

async function findListed(name: string, ctx: Context): Promise<void> {
  if (!(await ctx.find(name))) throw new Error(`There is no tool "${name}", though it is listed for this run.`);
}

/** The tools that the model is shown: the core ones, the groups that it has loaded, and a line for each other group. */
export class Catalogue {
  readonly #specs = new Map<Command, OfferedTool>();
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
    if (groups.length === 0 || !commands.includes(loadTools))
      return [...core, ...grouped].map((command) => this.specOf(command));

    const lines = groups.map(({ name, description }) => (description ? `${name}: ${description}` : name));
    const loader = { ...this.specOf(loadTools), description: [loadTools.description, ...lines].join('\n') };
    const isLoaded = ({ name, cue }: Group) =>
      memory[groupKey(name)] ||
      told.some(({ group }) => group === name) ||
      (cue && this.#isCued(cue, ownWords(start.goal)));
    const loaded = grouped.filter(({ group }) => group && isLoaded(group));
    // A source's group from an earlier turn is not loaded again until one of its tools is called.
    const idle = groups.filter(({ name }) => !grouped.some(({ group }) => group?.name === name));
    const dormant = told.filter(({ group }) => idle.some(({ name }) => name === group));
    const specs = (some: readonly Command[]) => some.map((command) => this.specOf(command));
    return [...specs(core), loader, ...specs(loaded), ...dormant];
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

  specOf(command: Command): OfferedTool {
    const spec = this.#specs.get(command) ?? {
      name: toolName(command.name),
      description: command.description,
      schema: inputSchema(command, 'model'),
      group: command.group?.name,
    };
    this.#specs.set(command, spec);
    return spec;
  }
}
