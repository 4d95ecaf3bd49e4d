import * as z from 'zod';

const MOST_GOAL_CHARACTERS = 1_000_000;

export const runInput = z.strictObject({
  goal: z
    .string()
    .trim()
    .min(1, 'say what to do, as in: heddle run "Summarise README.md"')
    .max(MOST_GOAL_CHARACTERS, 'it is over 1,000,000 characters. Put the text in a file, and name the file in the goal')
    .describe('What to do or answer; "-" reads it from stdin'),
  workspace: z
    .union([z.string().min(1), z.literal(false)])
    .optional()
    .meta({
      description: 'The folder to work in; by default the enclosing git root, else this folder',
      valueName: 'dir',
    }),
  addDir: z
    .array(z.string().min(1))
    .default([])
    .meta({ description: 'Another folder that the tools may use', valueName: 'dir' }),
  model: z
    .string()
    .trim()
    .min(1)
    .optional()
    .meta({ description: 'The model for every role', valueName: 'provider/name' }),
  maxSteps: z.int().min(1).optional().describe('The most decisions to take (100)'),
  maxCalls: z.int().min(1).optional().describe('The most model requests to make (150)'),
  verify: z.boolean().default(true).describe('Do not verify the answer'),
  requireVerified: z.boolean().default(false).describe('Exit with 5 unless the answer was verified'),
  readOnly: z.boolean().default(false).describe('Withhold every tool that changes something'),
  network: z.boolean().default(true).describe('Withhold every tool that reaches the network'),
  trust: z.boolean().default(false).describe("Apply the guarded keys in the workspace's heddle.toml"),
});

export type RunInput = z.output<typeof runInput>;
