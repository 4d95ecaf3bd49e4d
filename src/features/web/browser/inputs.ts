import type { PageAction } from 'heddle/pack';
import * as z from 'zod';

/** These verbs change nothing, so they never let a page send anything outside. */
export const isPassive = (verb: PageAction['verb']): boolean => ['hover', 'scroll', 'back'].includes(verb);

const [MIN_SIDE, MAX_SIDE] = [200, 4000];

export function parseViewport(text: string): { width: number; height: number } | undefined {
  const [width = 0, height = 0] = /^ *(\d+) *[x×] *(\d+) *$/i.exec(text)?.slice(1).map(Number) ?? [];
  return Math.min(width, height) >= MIN_SIDE && Math.max(width, height) <= MAX_SIDE ? { width, height } : undefined;
}

// A goal about a page has these tools in its first request, so what they share is described once, for `browser_open`.
const viewport = () =>
  z
    .string()
    .refine(parseViewport, `expected a size such as 1440x900, of ${MIN_SIDE} to ${MAX_SIDE} pixels a side`)
    .optional();
const screenshot = () =>
  z
    .preprocess((given) => (given === true ? 'viewport' : given || undefined), z.enum(['viewport', 'full']).optional())
    .optional();
const timeoutSeconds = () => z.number().positive().max(120).optional();

export const openInput = () =>
  z.strictObject({
    url: z.string().trim().min(1).max(8000),
    viewport: viewport().describe('Such as 1440x900, or 390x844 for a phone. It stays'),
    screenshot: screenshot(),
    timeoutSeconds: timeoutSeconds(),
  });

export const actInput = () =>
  z.strictObject({
    action: z.enum(['click', 'fill', 'select', 'press', 'check', 'uncheck', 'hover', 'scroll', 'upload', 'back']),
    ref: z
      .string()
      .refine((ref) => /^e\d{1,9}$/.test(ref), 'expected a reference such as e12')
      .optional(),
    text: z.string().max(100_000).optional().describe('The text, option, key, direction or file'),
    site: z
      .string()
      .max(2000)
      .refine(
        (site) => /^https?:\/\//.test(site) && URL.canParse(site),
        'expected an origin such as https://example.com',
      )
      .optional()
      .describe('Only for an outside site: its origin'),
    answer: z.string().max(2000).optional().describe('Accepts a dialog'),
    viewport: viewport().meta({ model: false }),
    screenshot: screenshot(),
    timeoutSeconds: timeoutSeconds(),
  });

export const readInput = () =>
  z.strictObject({
    waitFor: z.string().trim().min(1).max(2000).optional().describe('Text to wait for'),
    find: z.string().trim().min(1).max(200).optional().describe('Only the lines near this text'),
    offset: z.int().min(1).optional(),
    viewport: viewport(),
    screenshot: screenshot(),
    question: z.string().trim().min(1).max(2000).optional().describe('For a vision model, if you cannot see'),
    timeoutSeconds: timeoutSeconds(),
  });

export type OpenInput = z.output<ReturnType<typeof openInput>>;
export type ActInput = z.output<ReturnType<typeof actInput>>;
export type ReadInput = z.output<ReturnType<typeof readInput>>;
