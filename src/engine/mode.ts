import { defineContract } from '../kernel/index.ts';
import type { ChatRole } from '../protocol/index.ts';

/** A way of working, which a run can start in or switch to. Provided under its name. */
export interface Mode {
  readonly role: ChatRole;
  /** One line, for the model's choice. */
  readonly description: string;
  readonly guidance: string;
  readonly readOnly?: boolean;
}

export const Mode = defineContract<Mode>('Mode');
