import type { Effort } from '../../protocol/index.ts';
import { type Facts, LEVELS, type Level } from '../catalog/facts.ts';

// How hard a model is asked to think, in its provider's terms.

/** A model takes a named level, or a number of tokens to think in. */
export type EffortControl = { readonly levels: readonly Level[] } | 'budget';

/** Every model that takes a budget takes these. Gemini 2.5 Flash has the lowest ceiling. */
const BUDGETS: Readonly<Record<Effort, number>> = { low: 2048, medium: 8192, high: 16_384, max: 24_576 };
/** Anthropic's least. */
const MIN_BUDGET = 1024;
const USUAL: readonly Level[] = ['low', 'medium', 'high'];

/** What is known of a model, for finding its control. A version is zero for a model of another family. */
interface Traits {
  readonly protocol: string;
  readonly facts: Facts;
  readonly claude: number;
  readonly gemini: number;
  readonly isOpenRouter: boolean;
}

/** Undefined if the model has no control. */
export function effortControlOf({ protocol, facts, claude, gemini, isOpenRouter }: Traits): EffortControl | undefined {
  if (facts.reasoning === false || facts.efforts?.length === 0) return undefined;
  if (protocol === 'anthropic' && claude >= 3.7 && claude < 4.6) return 'budget';
  if (protocol === 'google' && gemini === 2.5) return 'budget';
  if (facts.efforts) return { levels: facts.efforts };
  if (protocol === 'anthropic' && claude >= 4.6) return { levels: [...USUAL, 'max'] };
  // OpenRouter turns a level into whatever the model takes. A model that nothing is known of is asked, and may refuse.
  const isWorthAsking = isOpenRouter || (facts.reasoning === undefined && protocol !== 'ollama');
  return isWorthAsking ? { levels: USUAL } : undefined;
}

/** The model's nearest level. Of two that are as near, it is the higher, so that a model thinks no less than was asked. */
export function levelFor(effort: Effort | undefined, control: EffortControl | undefined): Level | undefined {
  if (!effort || typeof control !== 'object') return undefined;
  const distance = (level: Level) => Math.abs(LEVELS.indexOf(level) - LEVELS.indexOf(effort) - 0.1);
  return control.levels.toSorted((a, b) => distance(a) - distance(b))[0];
}

/** Thinking counts towards the `limit` on a reply, so half of that is kept for the reply itself. */
export function budgetFor(effort: Effort | undefined, control: EffortControl | undefined, limit = Infinity) {
  const tokens = effort && control === 'budget' ? Math.min(BUDGETS[effort], Math.floor(limit / 2)) : 0;
  return tokens >= MIN_BUDGET ? tokens : undefined;
}

export const EFFORT_REFUSAL =
  /effort|thinking.?(level|budget)|budget_tokens|adaptive thinking|support thinking|think value|expected .thinking. or/i;

/** What to try once a server has refused an effort: the usual levels if it was beyond them, and else none. */
export function afterRefusedEffort(effort: Effort, control: EffortControl): EffortControl | undefined {
  const level = levelFor(effort, control);
  if (!level || control === 'budget' || USUAL.includes(level)) return undefined;
  const levels = control.levels.filter((other) => other !== level);
  return levels.length > 0 ? { levels } : undefined;
}
