import { defineContract } from './contract.ts';
import type { Table } from './settings.ts';

/**
 * A file at the top of a workspace that other programs read too. It is a source of settings, weaker than `heddle.toml`,
 * and all of it needs trust. Provided under the file's name.
 */
export interface SharedFile {
  /** The setting that, when false, leaves the file unread, and the variable that sets it. */
  readonly switch: { readonly path: readonly string[]; readonly variable: string };
  /** The settings that the file's text stands for. Throws what is wrong with it. */
  parse(text: string): Table;
  /** What such settings would start or contact, a line each, whichever file they are in. */
  effects(values: Table): string[];
}

export const SharedFile = defineContract<SharedFile>('SharedFile');
