import { defineCommand, type HealthCheck, nothing, produced } from 'heddle/pack';
import * as z from 'zod';
import { numbered } from '../../lib/format.ts';
import { untrusted } from '../../lib/untrusted.ts';
import { findBackend, HOW_TO_SET, whyNoBackend } from './backends.ts';
import { outputRoom, WEB_GROUP } from './group.ts';
import type { Result } from './query.ts';
import { searchSettings } from './settings.ts';

const listOf = (results: readonly Result[]) =>
  numbered(results.map(({ title, url, snippet }) => [title, url, snippet].filter(Boolean).join('\n   ')));

export const webSearch = defineCommand({
  name: 'web_search',
  description:
    'Search the web, for what the workspace does not say. It gives titles, addresses and snippets; fetch reads a result.',
  permissions: ['read', 'network'],
  available: async (ctx) => (await findBackend(ctx)) !== undefined,
  group: WEB_GROUP,
  surfaces: ['model'],
  input: () => z.strictObject({ query: z.string().trim().min(1).max(400).describe('The words to search for') }),
  async run({ query }, ctx) {
    const backend = await findBackend(ctx);
    if (!backend) throw await whyNoBackend(ctx);
    const found = await (await import('./query.ts')).search(backend, query, ctx);
    const results = found.filter(
      (_, index) => index === 0 || listOf(found.slice(0, index + 1)).length <= outputRoom(ctx),
    );
    return results.length > 0 ? produced({ results }) : nothing('The search found nothing. Try fewer or other words.');
  },
  render: ({ results }) => listOf(results),
  observe: ({ results }) => untrusted('a web search', listOf(results)),
});

export const checkSearch: HealthCheck = async (ctx) => {
  const backend = await findBackend(ctx);
  if (backend) return `${backend.name}, at ${new URL(backend.url).host}`;
  if ((await ctx.settings(searchSettings)).backend) throw await whyNoBackend(ctx);
  return { missing: `No backend, so web_search is not offered. ${HOW_TO_SET}` };
};
