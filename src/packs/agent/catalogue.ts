import type { ToolSpec } from '../../contracts/index.ts';
import { type Command, type Context, isTable, type JsonSchema, toJsonSchema, toolName } from '../../kernel/index.ts';
import { groupKey, loadTools } from './load-tools.ts';
import type { RunState } from './state.ts';

/** Without the inputs that are marked `model: false`, which are for people. */
function schemaFor({ input }: Command): JsonSchema {
  const schema = toJsonSchema(input);
  const shown = Object.entries(schema.properties ?? {}).filter(([, value]) => !isTable(value) || value.model !== false);
  return { ...schema, properties: Object.fromEntries(shown) };
}

/** The tools that the model is shown: the core ones, the groups that it has loaded, and a line for each other group. */
export class Catalogue {
  readonly #specs = new Map<Command, ToolSpec>();

  async offered({ memory }: RunState, ctx: Context): Promise<ToolSpec[]> {
    const commands = await ctx.catalogue();
    const core = commands.filter((command) => !command.group && command !== loadTools);
    const grouped = commands.filter(({ group }) => group);
    // With `load_tools` out of reach, as when an embedder lists the tools, the groups are simply offered.
    if (grouped.length === 0 || !commands.includes(loadTools))
      return [...core, ...grouped].map((command) => this.specOf(command));

    const lines = new Set(grouped.map(({ group }) => `${group?.name}: ${group?.description}`));
    const loader = { ...this.specOf(loadTools), description: [loadTools.description, ...lines].join('\n') };
    const loaded = grouped.filter(({ group }) => group && memory[groupKey(group.name)]);
    return [...core.map((command) => this.specOf(command)), loader, ...loaded.map((command) => this.specOf(command))];
  }

  specOf(command: Command): ToolSpec {
    const spec = this.#specs.get(command) ?? {
      name: toolName(command.name),
      description: command.description,
      schema: schemaFor(command),
    };
    this.#specs.set(command, spec);
    return spec;
  }
}
