import type { PageAction } from 'heddle/pack';
import * as z from 'zod';

/** These verbs change nothing, so they never let a page send anything outside. */
export const isPassive = (verb: PageAction['verb']): boolean => ['hover', 'scroll', 'back'].includes(verb);

const timeoutSeconds = z.number().positive().max(120).optional();

export const openInput = () => z.strictObject({ url: z.string().trim().min(1).max(8000), timeoutSeconds });

export const actInput = () =>
  z.strictObject({
    action: z.enum(['click', 'fill', 'select', 'press', 'check', 'uncheck', 'hover', 'scroll', 'upload', 'back']),
    ref: z
      .string()
      .regex(/^e\d{1,9}$/, 'expected a reference such as e12')
      .optional()
      .describe('The element. press, scroll and back need none'),
    text: z
      .string()
      .max(100_000)
      .optional()
      .describe('fill: the text. select: the option. press: a key, such as Enter. scroll: up or down. upload: a file'),
    site: z
      .string()
      .max(2000)
      .refine(
        (site) => /^https?:\/\//.test(site) && URL.canParse(site),
        'expected an origin such as https://example.com',
      )
      .optional()
      .describe('Only for an outside site: its origin'),
    answer: z.string().max(2000).optional().describe('Accepts a confirm or prompt dialog, with this text'),
    timeoutSeconds,
  });

export const readInput = () =>
  z.strictObject({
    waitFor: z.string().trim().min(1).max(2000).optional().describe('Text to wait for first'),
    find: z.string().trim().min(1).max(200).optional().describe('Show only the lines around this text'),
    offset: z.int().min(1).optional().describe('The line to start from, in a long page'),
    screenshot: z.boolean().optional().describe("Keep a picture for the user's report"),
    question: z.string().trim().min(1).max(2000).optional().describe('Ask a vision model how the page looks'),
    timeoutSeconds,
  });

export type ActInput = z.output<ReturnType<typeof actInput>>;
export type ReadInput = z.output<ReturnType<typeof readInput>>;
