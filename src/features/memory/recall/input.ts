import * as z from 'zod';
import { queryText } from '../../../lib/search-text.ts';

const day = (description: string) =>
  z
    .string()
    .refine((text) => z.regexes.date.test(text), 'expected a date such as 2025-03-31')
    .optional()
    .meta({ description, valueName: 'date' });

export const recallInput = () =>
  z.strictObject({
    query: queryText.describe("Words, a question, or a turn's id"),
    maxChars: z.int().min(1).max(1_000_000).optional().describe('Most characters; 4,000 by default'),
    session: z
      .string()
      .trim()
      .min(1)
      .optional()
      .meta({ description: 'Only this session: an id, a prefix of one, or "last"', valueName: 'id', model: false }),
    thisSession: z
      .boolean()
      .optional()
      .meta({ description: 'Only the current session', forClients: 'Only the latest session' }),
    speaker: z
      .string()
      .trim()
      .min(1)
      .max(200)
      .optional()
      .meta({ description: 'Only user, assistant, tool, or a name', valueName: 'name' }),
    since: day('First day, YYYY-MM-DD'),
    until: day('Last day, YYYY-MM-DD'),
    embed: z
      .boolean()
      .optional()
      .meta({ description: 'First embed all that was said, fetching the embedder if need be', cliOnly: true }),
  });

export type RecallInput = z.output<ReturnType<typeof recallInput>>;
