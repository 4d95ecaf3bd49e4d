import { type Context, isTable, type Permission, runSecrets, type Table } from 'heddle/pack';
import * as z from 'zod';
import { clip, oneLine } from '../../../lib/clip.ts';
import { formatBytes, formatCount } from '../../../lib/format.ts';
import { classesOf, type Server, toolNames } from './servers.ts';
import { withTrustedServer } from './trusted-server.ts';

const MAX_PAGES = 500;
const MAX_TOOLS = 1000;
const MAX_SCHEMA_BYTES = 100_000;
const MAX_DESCRIPTION_LENGTH = 4000;

/** Loose, where the SDK's own would refuse a whole page for one bad tool. */
const Page = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });

export interface Tool {
  readonly name: string;
  /** As its server knows it. */
  readonly original: string;
  readonly description: string;
  readonly classes: readonly Permission[];
  readonly schema: Table;
}

export interface Listing {
  readonly tools: readonly Tool[];
  /** What was left out and why, a sentence each. */
  readonly notes: readonly string[];
}

function readPages(server: Server, ctx: Context): Promise<{ listed: unknown[]; gap?: string }> {
  return withTrustedServer(server, ctx, async (client, limits) => {
    const listed: unknown[] = [];
    const cursors = new Set<string>();
    if (!client.getServerCapabilities()?.tools) return { listed };
    for (let params: { cursor: string } | undefined; ; ) {
      const { tools, nextCursor: cursor } = await client.request({ method: 'tools/list', params }, Page, limits);
      listed.push(...tools.slice(0, MAX_TOOLS + 1));
      if (listed.length > MAX_TOOLS || cursors.size >= MAX_PAGES) {
        const gap = `Its list was cut at the limit of ${formatCount(MAX_TOOLS)} tools or ${MAX_PAGES} pages.`;
        return { listed: listed.slice(0, MAX_TOOLS), gap };
      }
      if (!cursor) return { listed };
      if (cursors.has(cursor))
        return { listed, gap: 'The pages of its list go round in a circle, so tools may be missing.' };
      cursors.add(cursor);
      params = { cursor };
    }
  });
}

function flawOf({ inputSchema: schema, execution }: Table): string | undefined {
  if (isTable(execution) && execution.taskSupport === 'required') return 'it runs only as an MCP task';
  if (!isTable(schema)) return 'it has no input schema';
  const { type = 'object', properties = {}, required = [] } = schema;
  if (type !== 'object' || !isTable(properties) || !Array.isArray(required))
    return 'its input schema is not that of an object';
  if (Buffer.byteLength(JSON.stringify(schema)) <= MAX_SCHEMA_BYTES) return undefined;
  return `its input schema is over ${formatBytes(MAX_SCHEMA_BYTES)}`;
}

export async function listTools(server: Server, ctx: Context): Promise<Listing> {
  const { listed, gap } = await readPages(server, ctx);
  const secrets = await ctx.require(runSecrets);
  const notes = new Set(gap ? [gap] : []);
  const usable = new Map<string, Table>();
  for (const tool of listed) {
    if (!isTable(tool) || typeof tool.name !== 'string' || !tool.name) {
      notes.add('A tool with no name is left out.');
      continue;
    }
    const flaw = flawOf(tool);
    if (flaw) notes.add(`${JSON.stringify(oneLine(tool.name, 80))} is left out, because ${flaw}.`);
    else if (!usable.has(tool.name)) usable.set(tool.name, tool);
  }
  // A class that misses its tool would leave that tool with a laxer one.
  for (const name of Object.keys(server.definition.classes ?? {})) {
    if (!usable.has(name))
      notes.add(`Its settings give a class to ${JSON.stringify(name)}, which is none of its tools.`);
  }

  const names = toolNames(server.group, [...usable.keys()]);
  const tools = [...usable].map(([original, { description, title, inputSchema, annotations }], index): Tool => {
    const text = [description, title].find((text): text is string => typeof text === 'string' && text.trim() !== '');
    return {
      name: names[index] as string,
      original,
      description: clip(
        secrets.hide(text ?? `The tool ${JSON.stringify(original)}.`),
        MAX_DESCRIPTION_LENGTH,
      ).toWellFormed(),
      classes: classesOf(server, original, isTable(annotations) ? annotations : {}),
      schema: { type: 'object', ...(inputSchema as Table) },
    };
  });
  return { tools, notes: [...notes] };
}
