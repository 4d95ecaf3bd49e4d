import { defineService, defineSettings, isTable, type Layer, type Pack, type Settings, valueAt } from 'heddle/pack';
import * as z from 'zod';

// The settings that name added packs, and what became of each when Heddle started.

export const packSettings = defineSettings({
  section: 'packs',
  schema: z.strictObject({
    load: z
      .record(z.string(), z.string().min(1))
      .default({})
      .describe('The packs to load, each with its version, tarball or folder. "heddle packs add" writes them'),
    sections: z
      .array(z.string())
      .default([])
      .describe('Sections that belong to packs, and so are no error while their pack is absent'),
  }),
  joined: ['sections'],
  needsTrust: () => true,
});

/** A pack that the settings named when Heddle started. It has either `pack` or `problem`. */
export interface PackState {
  /** Its key in `[packs.load]`. */
  readonly name: string;
  /** A version, a tarball or a folder. */
  readonly source: string;
  readonly pack?: Pack;
  readonly problem?: string;
  /** Set if a run may be what broke it. It is the command that adds it again. */
  readonly addAgain?: string;
}

/** What start-up made of the packs that the settings name. */
export interface AddedPacks {
  readonly states: PackState[];
  /** What a person should be told of those that are broken. */
  readonly warnings: string[];
  /** Throws unless these packs would register together, beside the built-in ones and an embedder's. */
  check(packs: readonly Pack[]): void;
}

/** Start-up binds the real one, since it loads packs before the host that uses them exists. */
export const addedPacks = defineService('host', (): AddedPacks => ({ states: [], warnings: [], check() {} }));

export const describeBroken = ({ name, problem }: Pick<PackState, 'name' | 'problem'>): string =>
  `The pack "${name}" is not loaded. ${problem}`;

export function namedIn({ values }: Layer): string[] {
  const named = valueAt(values, ['packs', 'load']);
  return isTable(named) ? Object.keys(named) : [];
}

export const tablesIn = (layers: readonly Layer[]): string[] => [
  ...new Set(layers.flatMap(({ values }) => Object.keys(values).filter((key) => isTable(values[key])))),
];

/** A pack that is not loaded cannot say which sections are its own. So while there is one, any unknown table may be. */
export function unclaimedIn(layers: readonly Layer[], known: readonly Settings[], { states }: AddedPacks): string[] {
  const isAbsent = layers.flatMap(namedIn).some((name) => !states.some((state) => state.name === name && state.pack));
  const recorded = layers.flatMap(({ values }) => valueAt(values, ['packs', 'sections']) ?? []);
  return tablesIn(layers).filter(
    (name) => (isAbsent || recorded.includes(name)) && !known.some(({ section }) => section === name),
  );
}

/** The layers without the sections that may be an absent pack's, which must be no error. */
export function withoutUnclaimed(layers: readonly Layer[], known: readonly Settings[], added: AddedPacks): Layer[] {
  const unclaimed = unclaimedIn(layers, known, added);
  const claimed = ({ values }: Layer) => Object.entries(values).filter(([key]) => !unclaimed.includes(key));
  return layers.map((layer) => ({ ...layer, values: Object.fromEntries(claimed(layer)) }));
}
