import type { Context } from './command.ts';
import { defineContract } from './contract.ts';
import type { Pack } from './pack.ts';
import type { Layer } from './settings.ts';

/** A pack that the configuration named when Heddle started. It has either `pack` or `problem`. */
export interface PackState {
  /** Its key in `[packs.load]`. */
  readonly name: string;
  /** A version, a tarball or a folder. */
  readonly source: string;
  readonly pack?: Pack;
  readonly problem?: string;
  /** Set if a run may be what broke it. It is the command that adds it again. */
  readonly unsealed?: string;
}

/** Imports the packs that these sources name. A source that is untrusted or invalid is passed over. */
export type PackLoader = (layers: readonly Layer[], register: (pack: Pack) => void) => Promise<PackState[]>;

export const PackLoader = defineContract<PackLoader>('PackLoader');

/** What start-up made of the configured packs. */
export interface PackHost {
  readonly states: readonly PackState[];
  /** The sources of settings that can name packs, weakest first. */
  layers(ctx: Context): Promise<readonly Layer[]>;
  /** Throws unless a pack would register beside all the others, in place of the one with this name. */
  check(name: string, pack: Pack): void;
}

export const PackHost = defineContract<PackHost>('PackHost');

export const describeBroken = ({ name, problem }: { name: string; problem?: string | null }): string =>
  `The pack "${name}" is not loaded. ${problem}`;
