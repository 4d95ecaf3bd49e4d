import { defineContract } from '../kernel/index.ts';

/** Limits on what several runs spend together. Pass the same object to each, and Heddle counts in it. */
export interface SharedBudget {
  maxSteps?: number;
  maxCalls?: number;
  maxCost?: number;
  spent?: { steps: number; calls: number; costUsd: number; running: number };
}

export const SharedBudget = defineContract<SharedBudget>('SharedBudget');
