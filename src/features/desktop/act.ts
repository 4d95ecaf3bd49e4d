import { assessReach, defineCommand, produced } from 'heddle/pack';
import * as z from 'zod';
import { available, SCREEN_GROUP } from './desktop.ts';

const MAX_CHARACTERS = 4000;

const input = () =>
  z.strictObject({
    action: z.enum(['click', 'double_click', 'right_click', 'type', 'key', 'scroll', 'drag']),
    x: z.number().optional(),
    y: z.number().optional(),
    text: z
      .string()
      .min(1)
      .max(MAX_CHARACTERS)
      .optional()
      .describe(
        'The label to click or drag, the text to type, keys such as "ctrl+a Delete", or where to scroll: up, down, left, right',
      ),
    toX: z.number().optional().describe('Where a drag ends'),
    toY: z.number().optional(),
    amount: z.int().min(1).max(50).optional().describe('Notches to scroll, 5 by default'),
  });

export type Act = z.output<ReturnType<typeof input>>;

export const screenAct = defineCommand({
  name: 'screen_act',
  description:
    "Use the mouse and keyboard on the run's private desktop. Prefer code and the shell, then the browser. Start programs on it with the shell, in the background. A label is surer than x,y; with both, the nearest match is taken. Given x,y, type and key click there first.",
  permissions: ['write'],
  permissionsFor: (_input, ctx) => assessReach(ctx, {}),
  confined: true,
  // Which host a window talks to cannot be known.
  target: () => undefined,
  surfaces: ['model'],
  group: SCREEN_GROUP,
  available,
  input,
  run: async (act, ctx) => produced(await (await import('./perform.ts')).perform(act, ctx)),
});
