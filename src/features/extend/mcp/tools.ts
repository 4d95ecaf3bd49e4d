import type { Progress, Tool as Published } from '@modelcontextprotocol/client';
import {
  type Command,
  type Context,
  defineCommand,
  failed,
  type Group,
  HeddleError,
  type LiveEvent,
  needsConsent,
  produced,
  Secrets,
  StandingConsent,
  warning,
} from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { mcpServerOf } from '../../../lib/mcp-names.ts';
import { closest } from '../../../lib/suggest.ts';
import { ask } from './ask.ts';
import { isRefusal } from './faults.ts';
import { inputFor } from './input.ts';
import { listTools, type Tool } from './listing.ts';
import { forModel, type Result, readResult } from './result.ts';
import type { Server } from './servers.ts';

/** Progress renews a call's time limit, but not for ever. */
const LONGEST_CALL_MS = 3_600_000;
const MAX_NOTES = 5;

function progressOf(label: string, { progress, total, message }: Progress, secrets: Secrets): LiveEvent {
  const detail = oneLine(secrets.hide(message ?? ''), 120) || (total ? `${progress} of ${total}` : String(progress));
  return total && total > 0
    ? { type: 'progress', label, doneBytes: Math.min(Math.max(progress, 0), total), totalBytes: total, detail }
    : { type: 'output.delta', text: `${detail}\n` };
}

async function call(server: Server, tool: Tool, input: Record<string, unknown>, ctx: Context) {
  const secrets = await ctx.require(Secrets);
  let isSent = false;
  try {
    return await ask(server, ctx, (client, limits) => {
      isSent = true;
      const options = {
        ...limits,
        resetTimeoutOnProgress: true,
        maxTotalTimeout: LONGEST_CALL_MS,
        onprogress: (progress: Progress) => ctx.emit(progressOf(tool.name, progress, secrets)),
        // With no output schema, so that a call that took effect is never reported as failed for the form of its result.
        toolDefinition: { name: tool.original, inputSchema: tool.schema as Published['inputSchema'] },
      };
      return client.callTool({ name: tool.original, arguments: input }, options).catch((error: unknown) => {
        if (!isRefusal(error)) throw error;
        return { isError: true, content: [{ type: 'text' as const, text: error.message }] };
      });
    });
  } catch (error) {
    const onlyReads =
      tool.classes.includes('read') && tool.classes.every((name) => name === 'read' || name === 'network');
    if (!(error instanceof HeddleError) || !isSent || onlyReads) throw error;
    throw new HeddleError(error.code, `${error.message} The call may have taken effect: check before you repeat it.`);
  }
}

function commandOf(server: Server, tool: Tool, group: Group): Command {
  const ask = tool.classes.filter(needsConsent);
  const why = `It would call "${oneLine(tool.original, 80)}" on the MCP server "${server.name}", outside the sandbox. A run started with --allow ${tool.name} needs no asking.`;
  const source = `the MCP server "${server.name}"`;
  return defineCommand({
    name: tool.name,
    description: tool.description,
    permissions: tool.classes,
    permissionsFor: async () => ({ permissions: [], ask, why }),
    target: () => source,
    surfaces: ['model'],
    group,
    input: inputFor(tool.schema),
    async run(input, ctx) {
      const answer = await call(server, tool, input, ctx);
      const result = await readResult(answer, { tool: tool.name, source }, ctx);
      if (!answer.isError) return produced(result);
      const text = ctx.caller === 'model' ? forModel(result, source) : result.text;
      return failed('tool_failed', `${tool.name} reported a failure.\n${text}`);
    },
    render: ({ text }: Result) => text,
    observe: (result: Result) => forModel(result, source),
  });
}

/** A misspelt rule would otherwise show only as a refusal. */
async function strayRules({ group }: Server, tools: readonly Tool[], ctx: Context): Promise<string[]> {
  const named = ctx.names(StandingConsent).length > 0 ? (await ctx.require(StandingConsent)).named?.() : [];
  const names = tools.map(({ name }) => name);
  return [...new Set(named)]
    .filter((rule) => rule !== group && mcpServerOf(rule) === group && !names.includes(rule))
    .map((rule) => {
      const near = closest(rule, names);
      return `The rule ${rule} matches none of its tools.${near ? ` Did you mean ${near}?` : ''}`;
    });
}

export async function commandsOf(server: Server, group: Group, ctx: Context): Promise<Command[]> {
  const { tools, notes } = await listTools(server, ctx);
  const more = notes.length > MAX_NOTES ? ['"heddle mcp list" shows the rest.'] : [];
  const said = [...notes.slice(0, MAX_NOTES), ...more, ...(await strayRules(server, tools, ctx))].join(' ');
  if (tools.length === 0)
    throw new HeddleError('server_failed', `The MCP server "${server.name}" offers no tools. ${said}`.trim());
  if (said) ctx.emit(warning(`The MCP server "${server.name}": ${said}`));
  return tools.map((tool) => commandOf(server, tool, group));
}
