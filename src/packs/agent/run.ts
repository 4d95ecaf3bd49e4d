import type { Message } from '../../contracts/index.ts';
import type { Context } from '../../kernel/index.ts';
import type { RunLog } from './log.ts';
import type { Toolbox } from './tools.ts';

/** What performing an effect works with. */
export interface Run {
  readonly log: RunLog;
  readonly ctx: Context;
  readonly tools: Toolbox;
  /** The conversation before this turn. */
  readonly earlier: readonly Message[];
}
