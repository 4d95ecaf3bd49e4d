import { HeddleError } from '../lib/errors.ts';
import { type Command, type Context, type Group, toolName } from './command.ts';
import { defineContract } from './contract.ts';
import { flawOf } from './validate-pack.ts';

/** Commands that are known only once something has been asked, such as a server's tools. Provided under any name. */
export interface CommandSource {
  /** The groups of which this caller could use something. It is asked at every step, and must start nothing. */
  groups(ctx: Context): readonly Group[];
  /** The group that a command of this name would be in. */
  groupOf(name: string): string | undefined;
  load(group: string, ctx: Context): Promise<readonly Command[]>;
}

export const CommandSource = defineContract<CommandSource>('CommandSource');

export const sourcesOf = (ctx: Context): Promise<CommandSource[]> =>
  Promise.all(ctx.names(CommandSource).map((name) => ctx.require(CommandSource, name)));

/** The commands that one scope has loaded from sources. */
export class Loaded {
  readonly #commands = new Map<string, Command>();
  readonly #groups = new Map<string, Promise<void>>();

  command(name: string): Command | undefined {
    return this.#commands.get(toolName(name));
  }

  commands(): Command[] {
    return [...this.#commands.values()];
  }

  async find(name: string, ctx: Context): Promise<Command | undefined> {
    for (const source of await sourcesOf(ctx)) {
      const group = source.groupOf(toolName(name));
      if (group !== undefined) await this.#load(source, group, ctx);
    }
    return this.command(name);
  }

  async load(group: string, ctx: Context): Promise<void> {
    await this.#groups.get(group)?.catch(() => this.#groups.delete(group));
    for (const source of await sourcesOf(ctx)) {
      if (source.groups(ctx).some(({ name }) => name === group)) await this.#load(source, group, ctx);
    }
  }

  /** A failure stands until `load` asks again, so a call is never assessed without its command and then run with it. */
  #load(source: CommandSource, group: string, ctx: Context): Promise<void> {
    const loading = this.#groups.get(group) ?? source.load(group, ctx).then((commands) => this.#add(commands));
    this.#groups.set(group, loading);
    return loading;
  }

  #add(commands: readonly Command[]): void {
    for (const command of commands) {
      const flaw = flawOf(command);
      if (flaw) throw new HeddleError('invalid_pack', `The command "${command.name}" ${flaw}.`);
    }
    for (const command of commands) this.#commands.set(toolName(command.name), command);
  }
}
