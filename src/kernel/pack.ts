import type { Command } from './command.ts';
import type { Provision } from './services.ts';
import type { Settings } from './settings.ts';

/** The version of the contracts in `heddle/pack`. */
export const API_VERSION = 1;

/** A pack is plain data, so registering one runs none of its code. */
export interface Pack<Offered extends Command = Command> {
  readonly name: string;
  /** The `API_VERSION` that the pack was written for. The default is 1. */
  readonly apiVersion?: number;
  readonly settings?: readonly Settings[];
  readonly commands?: readonly Offered[];
  readonly provides?: readonly Provision[];
}

export const definePack = <Offered extends Command = never>(pack: Pack<Offered>): Pack<Offered> => pack;
