import { HeddleError } from '../lib/errors.ts';
import { type Command, toolName } from './command.ts';
import type { Contract } from './contract.ts';
import { API_VERSION, type Pack } from './pack.ts';
import type { Provision } from './services.ts';
import type { Settings } from './settings.ts';
import { flawOf, mistakeIn } from './validate-pack.ts';

interface Entry<T> {
  readonly pack: string;
  readonly item: T;
}

const items = <T>(entries: ReadonlyMap<string, Entry<T>>): T[] => Array.from(entries.values(), ({ item }) => item);

/** Everything that packs offer, by kind and name. */
export class Registry {
  #packs = new Set<string>();
  #builtIn: readonly Command[] | undefined;
  #commands = new Map<string, Entry<Command>>();
  #provisions = new Map<Contract<unknown>, Map<string, Entry<Provision>>>();
  #settings = new Map<string, Entry<Settings>>();

  /** Nothing refers to a built-in pack by its name, so any other may have that name too. */
  constructor(builtIn: readonly Pack[] = []) {
    for (const pack of builtIn) this.register(pack);
    this.#packs.clear();
    this.#builtIn = this.commands();
  }

  /** Takes all of a pack, or throws and takes none of it. */
  register(pack: Pack): void {
    const refuse = (problem: string) => new HeddleError('invalid_pack', `The pack "${pack.name}" ${problem}.`);
    if (!pack.name) throw new HeddleError('invalid_pack', 'A pack needs a name.');
    if (this.#packs.has(pack.name)) throw refuse('is registered twice');
    if ((pack.apiVersion ?? 1) !== API_VERSION) {
      throw refuse(`was written for API version ${pack.apiVersion}, and this Heddle has version ${API_VERSION}`);
    }

    const part = (['commands', 'provides', 'settings'] as const).find((key) => !Array.isArray(pack[key] ?? []));
    if (part) throw refuse(`must give its "${part}" as a list`);

    const add = <T>(entries: Map<string, Entry<T>>, key: string, item: T, label: string) => {
      const holder = entries.get(key);
      if (holder) throw refuse(`offers ${label}, which the pack "${holder.pack}" already offers. Rename one of them`);
      entries.set(key, { pack: pack.name, item });
    };

    const commands = new Map(this.#commands);
    for (const command of pack.commands ?? []) {
      // The built-in commands are checked by a test, since looking at an input would make it.
      const flaw = this.#builtIn && flawOf(command);
      if (flaw) throw refuse(`has a command "${command.name}" that ${flaw}`);
      add(commands, toolName(command.name), command, `the command "${command.name}"`);
    }

    const provisions = new Map(this.#provisions);
    for (const provision of pack.provides ?? []) {
      if (!provision?.contract?.name || typeof provision.create !== 'function')
        throw refuse('has something in "provides" that provide(Contract, create) did not make');
      const { contract, name } = provision;
      const label = `${contract.name} "${name}"`;
      const named = new Map(provisions.get(contract));
      if (provision.replaces) {
        const original = named.get(name);
        if (!original) throw refuse(`replaces ${label}, which no earlier pack offers`);
        // Two replacements of one thing collide like any other pair.
        if (!original.item.replaces) named.delete(name);
      }
      add(named, name, provision, label);
      provisions.set(contract, named);
    }

    const settings = new Map(this.#settings);
    for (const item of pack.settings ?? []) {
      if (!item?.section || !item.schema?.shape) throw refuse('has settings that lack a section name or a Zod object');
      add(settings, item.section, item, `the settings [${item.section}]`);
    }

    const mistake = this.#builtIn && mistakeIn(pack, this.#builtIn);
    if (mistake) throw new HeddleError('invalid_pack', `The pack "${pack.name}" ${mistake}`);

    this.#packs.add(pack.name);
    this.#commands = commands;
    this.#provisions = provisions;
    this.#settings = settings;
  }

  command(name: string): Command | undefined {
    return this.#commands.get(toolName(name))?.item;
  }

  commands(): Command[] {
    return items(this.#commands);
  }

  provision<T>(contract: Contract<T>, name: string): Provision<T> | undefined {
    return this.#provisions.get(contract)?.get(name)?.item as Provision<T> | undefined;
  }

  names(contract: Contract<unknown>): string[] {
    return [...(this.#provisions.get(contract)?.keys() ?? [])];
  }

  settings(): Settings[] {
    return items(this.#settings);
  }
}
