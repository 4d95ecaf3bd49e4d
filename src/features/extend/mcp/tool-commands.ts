import { runInNewContext } from 'node:vm';
import type { JsonSchemaType, Progress, Tool as Published } from '@modelcontextprotocol/client';
import { CfWorkerJsonSchemaValidator } from '@modelcontextprotocol/client/validators/cf-worker';
import {
  type Command,
  type Context,
  defineCommand,
  failed,
  type Group,
  HeddleError,
  isTable,
  type LiveEvent,
  needsConsent,
  produced,
  runSecrets,
  type Secrets,
  StandingConsent,
  type Table,
  warning,
} from 'heddle/pack';
import * as z from 'zod';
import { oneLine } from '../../../lib/clip.ts';
import { mcpServerOf } from '../../../lib/mcp-names.ts';
import { closest } from '../../../lib/suggest.ts';
import { isRefusal } from './client/connection.ts';
import { listTools, type Tool } from './list-tools.ts';
import { forModel, type Result, readResult } from './result.ts';
import type { Server } from './servers.ts';
import { withTrustedServer } from './trusted-server.ts';

const ONLY_LEADS_ON = /(does not match schema|A subschema had errors|did not match schema)\.$/;
/** A schema's pattern can take for ever, and only `node:vm` can stop one that has started. */
const MAX_CHECK_MS = 200;

/** What is wrong with a value, if anything. Where the schema is beyond the validator, the server is left to judge. */
function problemWith(value: unknown, schema: Table): string | undefined {
  const draft = /draft-04/.test(String(schema.$schema)) ? '4' : undefined;
  try {
    const validate = new CfWorkerJsonSchemaValidator({ draft }).getValidator(structuredClone(schema) as JsonSchemaType);
    const check = () => validate(JSON.parse(JSON.stringify(value))).errorMessage;
    const message: string | undefined = runInNewContext('check()', { check }, { timeout: MAX_CHECK_MS });
    const problems = message?.split(/; (?=#)/);
    const causes = problems?.filter((problem, index) => index === problems.length - 1 || !ONLY_LEADS_ON.test(problem));
    return causes?.map((cause) => cause.replace(/^#(: |\/)/, '').replace(/\bInstance\b/, 'The value')).join(' ');
  } catch {
    return undefined;
  }
}

/** A command's input that shows a server's own schema, and validates against it. A conversion to Zod would lose some of it. */
function inputFor(schema: Table): z.ZodObject {
  const { $schema, $defs, definitions, anyOf, oneOf, allOf } = schema;
  const parts = [anyOf, oneOf, allOf, schema].flat().filter(isTable);
  const properties = Object.fromEntries(parts.flatMap((part) => Object.entries(part.properties ?? {})));
  const loose = JSON.parse(JSON.stringify({ $schema, $defs, definitions, properties }));
  // By this the kernel tells a null that is meant from one that stands for an argument left out.
  const field = (name: string) =>
    z
      .unknown()
      .refine((value) => value !== null || !problemWith({ [name]: null }, loose))
      .optional();
  const input = z
    .looseObject(Object.fromEntries(Object.keys(properties).map((name) => [name, field(name)])))
    .superRefine((value, issues) => {
      const problem = problemWith(value, schema);
      if (problem) issues.addIssue(oneLine(problem, 1000));
    });
  return Object.defineProperty(input, 'toJSONSchema', { value: () => schema });
}

/** Progress renews a call's time limit, but not for ever. */
const MAX_CALL_MS = 3_600_000;
const MAX_NOTES = 5;

function progressOf(label: string, { progress, total, message }: Progress, secrets: Secrets): LiveEvent {
  const detail = oneLine(secrets.hide(message ?? ''), 120) || (total ? `${progress} of ${total}` : String(progress));
  return total && total > 0
    ? { type: 'progress', label, doneBytes: Math.min(Math.max(progress, 0), total), totalBytes: total, detail }
    : { type: 'output.delta', text: `${detail}\n` };
}

async function call(server: Server, tool: Tool, input: Record<string, unknown>, ctx: Context) {
  const secrets = await ctx.require(runSecrets);
  let isSent = false;
  try {
    return await withTrustedServer(server, ctx, (client, limits) => {
      isSent = true;
      const options = {
        ...limits,
        resetTimeoutOnProgress: true,
        maxTotalTimeout: MAX_CALL_MS,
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
async function unmatchedRules({ group }: Server, tools: readonly Tool[], ctx: Context): Promise<string[]> {
  const named = (await ctx.require(StandingConsent)).named?.();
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
  const said = [...notes.slice(0, MAX_NOTES), ...more, ...(await unmatchedRules(server, tools, ctx))].join(' ');
  if (tools.length === 0)
    throw new HeddleError('server_failed', `The MCP server "${server.name}" offers no tools. ${said}`.trim());
  if (said) ctx.emit(warning(`The MCP server "${server.name}": ${said}`));
  return tools.map((tool) => commandOf(server, tool, group));
}
