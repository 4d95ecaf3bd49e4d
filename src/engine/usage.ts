import { type RunResult, roundCost } from '../protocol/index.ts';
import type { Spending } from './state.ts';

export function usageOf({ modelCalls, inputTokens, outputTokens, costUsd, priced }: Spending): RunResult['usage'] {
  return { modelCalls, inputTokens, outputTokens, costUsd: priced === 'all' ? roundCost(costUsd) : null };
}
