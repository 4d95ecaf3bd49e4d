import { assessReach, defineCommand, produced, readPicture, seesPictures } from 'heddle/pack';
import * as z from 'zod';
import { untrusted } from '../../lib/untrusted.ts';
import type { Description } from './describe-image.ts';
import { canUseDesktop, desktop, SCREEN_GROUP } from './desktop.ts';

const question = z.string().trim().min(1).max(4000).describe('What you want to know');
const region = z
  .strictObject({ x: z.int().min(0), y: z.int().min(0), width: z.int().min(1), height: z.int().min(1) })
  .optional()
  .describe('A part to zoom into, in pixels');

function findings({ answer, text }: Description): string {
  const lines = text?.map(({ text, x, y }) => `(${x}, ${y}) ${text}`).join('\n');
  const list = text && (lines ? `Text read by OCR, each at its centre:\n${lines}` : 'OCR found no text.');
  return [answer, list].filter(Boolean).join('\n\n');
}

const withHeading = ({ subject, width, height, notes }: Description, body: string) =>
  [`${subject}. Points are pixels of the whole, which is ${width}×${height}.`, ...notes, body].join('\n');

const shown = {
  render: (seen: Description) => withHeading(seen, findings(seen)),
  observe: (seen: Description) =>
    withHeading(seen, findings(seen) && untrusted(seen.subject, findings(seen))).trimEnd(),
};

export const look = defineCommand({
  ...shown,
  name: 'look',
  description:
    'Look at the private desktop, or zoom into a part of it. Use code and the shell first, the browser next, and the desktop last.',
  permissions: ['read'],
  paths: () => [],
  surfaces: ['model'],
  group: SCREEN_GROUP,
  available: canUseDesktop,
  input: () => z.strictObject({ question: question.optional(), region }),
  async run({ question = 'What does it show?', region }, ctx) {
    const server = await (await ctx.require(desktop)).start(ctx);
    const screen = await server.capture(ctx);
    if (await seesPictures(ctx))
      return produced(await (await import('./show-screen.ts')).showScreen(screen, region, ctx));
    return produced(await (await import('./describe-image.ts')).describeScreen(screen, { question, region }, ctx));
  },
});

export const viewImage = defineCommand({
  ...shown,
  name: 'view_image',
  description: 'Look at a PNG, JPEG, GIF or WebP file, or zoom into a part of it.',
  permissions: ['read'],
  surfaces: ['model'],
  group: { name: 'image', description: 'zoom into an image file' },
  available: (ctx) => ctx.place.workspace !== null,
  input: () => z.strictObject({ path: z.string().min(1), question: question.optional(), region }),
  paths: ({ path }) => [path],
  async run({ path, question = 'What does it show?', region }, ctx) {
    const { bytes, shown: subject } = await readPicture(path, ctx);
    const { describeImage, openImage, showImage } = await import('./describe-image.ts');
    if (await seesPictures(ctx)) return produced(await showImage(bytes, { subject, region }, ctx));
    return produced(await describeImage(await openImage(bytes, subject), { subject, question, region }, ctx));
  },
  cli: { positional: ['path', 'question'] },
});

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
  available: canUseDesktop,
  input: () =>
    z.strictObject({
      action: z.enum(['click', 'double_click', 'right_click', 'type', 'key', 'scroll', 'drag']),
      x: z.number().optional(),
      y: z.number().optional(),
      text: z
        .string()
        .min(1)
        .max(4000)
        .optional()
        .describe(
          'The label to click or drag, the text to type, keys such as "ctrl+a Delete", or where to scroll: up, down, left, right',
        ),
      toX: z.number().optional().describe('Where a drag ends'),
      toY: z.number().optional(),
      amount: z.int().min(1).max(50).optional().describe('Notches to scroll, 5 by default'),
    }),
  run: async (action, ctx) => produced(await (await import('./actions.ts')).perform(action, ctx)),
});
