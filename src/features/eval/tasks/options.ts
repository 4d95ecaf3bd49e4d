import { modelFlag } from 'heddle/pack';
import * as z from 'zod';

export const LEVELS = ['trivial', 'easy', 'medium', 'hard'] as const;
export const ARMS = ['verify', 'control'] as const;

export type Arm = (typeof ARMS)[number];

export const evalInput = () =>
  z.strictObject({
    dir: z.string().min(1).describe('A folder of task folders, or one task'),
    trials: z.int().min(1).max(1000).default(3).describe('How often each task is tried in each arm'),
    task: z.array(z.string()).default([]).meta({ description: 'Only this task', valueName: 'name' }),
    level: z
      .array(z.enum(LEVELS))
      .default([])
      .meta({ description: 'Only the tasks of this level', valueName: LEVELS.join('|') }),
    arm: z.enum(ARMS).optional().describe('Only with verification, or only without; by default both'),
    model: modelFlag,
    maxSteps: z.int().min(1).optional().describe('The most decisions in a trial'),
    maxCalls: z.int().min(1).optional().describe('The most model requests in a trial'),
    maxCost: z
      .number()
      .positive()
      .optional()
      .meta({ description: 'The most to spend on a trial', valueName: 'dollars' }),
    timeout: z
      .union([z.number(), z.string()])
      .optional()
      .meta({ description: 'The longest that a trial may work: seconds, or 20m, or 2h', valueName: 'time' }),
    sandbox: z
      .enum(['auto', 'none'])
      .optional()
      .describe('Where commands run. With "none", the checkers are not hidden'),
    queue: z.boolean().default(false).describe('Have workers run the trials. The checkers run here'),
    fresh: z.boolean().default(false).describe('Discard the stored trials of these tasks and arms first'),
    validate: z
      .boolean()
      .default(false)
      .describe('Use no model: show that each checker fails on the starting files and passes on the solution'),
  });

export type EvalInput = z.output<ReturnType<typeof evalInput>>;
