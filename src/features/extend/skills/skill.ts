import { defineContract } from 'heddle/pack';

export interface Skill {
  readonly name: string;
  /** On one line. */
  readonly description: string;
  /** `manual` is for a person alone. A `shadowed` one has the name of one that comes before it. */
  readonly status: 'offered' | 'manual' | 'shadowed' | 'broken';
  readonly scope: 'workspace' | 'user';
  /** The real path, unless it is broken. */
  readonly folder: string;
  readonly problems: readonly string[];
}

/** All that were found, in the order of precedence. A run looks once. */
export const Skills = defineContract<readonly Skill[]>('Skills');

export const isOffered = ({ status }: Skill): boolean => status === 'offered';
export const isUsable = ({ status }: Skill): boolean => status === 'offered' || status === 'manual';
