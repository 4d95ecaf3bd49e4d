import {
  type CallHook,
  type Context,
  CurrentRun,
  type Finishing,
  type Outcome,
  observationOf,
  type Review,
  type Run,
  remember,
  runOf,
  runSecrets,
  tellModel,
  type VetoedCall,
  Workspace,
  warning,
} from 'heddle/pack';
import { readBounded } from '../../../lib/bounded-file.ts';
import { tryRead } from '../../../lib/file-system.ts';
import { contentKey, digestOf } from '../../../lib/seen-files.ts';
import { matchesTool, meetsRule, toolCallsOf } from './protocol.ts';
import { runHook } from './run-hook.ts';
import type { Hook } from './settings.ts';

const MAX_STOP_OBJECTIONS = 3;
const MAX_FILE_MEGABYTES = 20;

/** Each hook that a call concerns, with what it is to be told. */
function concerned(
  hooks: readonly Hook[],
  command: string,
  input: object,
  paths: readonly string[],
  ctx: Context,
  whole = command,
) {
  const calls = toolCallsOf(command, { ...input }, paths, ctx.place.workspace as string);
  return hooks
    .filter((hook) => matchesTool(hook, whole))
    .flatMap((hook) => calls.filter((call) => meetsRule(hook, whole, call)).map((call) => ({ hook, call })));
}

/** The reason to refuse a call, if a hook has one or cannot be asked. */
export async function beforeTool(
  hooks: readonly Hook[],
  vetoed: VetoedCall,
  ctx: Context,
): Promise<string | undefined> {
  const { command, input, permissions, files = [], partOf } = vetoed;
  // Each file of a patch, and each further edit, comes again as a part, with the fields that scripts read.
  if (command === 'apply_patch') return undefined;
  const own = vetoed.command === 'edit_file' && 'more' in input ? [String(input.path)] : files;
  for (const { hook, call } of concerned(hooks, command, input, own, ctx, partOf)) {
    const { fault, objection, question } = await runHook('before_tool', hook, { ...call }, ctx);
    if (fault) return `${fault} Only the user can mend that, so tell them.`;
    if (objection) return objection;
    if (!question) continue;
    // No rule is made from the answer: it is for this hook's question, and grants nothing else.
    const request = { command, input, permissions, summary: `A hook asks: ${question}`, caller: ctx.caller };
    const approval = runOf(ctx) && (await ctx.approve?.(request, { signal: ctx.signal }));
    if (!(typeof approval === 'object' ? approval.approved : approval))
      return `It needs the user's approval, and has none. ${question}`;
  }
  return undefined;
}

const digestAt = (real: string) => tryRead(() => digestOf(readBounded(real, MAX_FILE_MEGABYTES)));

/** The files that a call is about to change, of which the model will then know all the content. */
async function knownFiles(name: string, paths: readonly string[], ctx: Context): Promise<string[]> {
  const [run, workspace] = [ctx.bound(CurrentRun), await ctx.require(Workspace)];
  const known: string[] = [];
  for (const real of paths.flatMap((path) => tryRead(() => workspace.resolve(path, 'write')) ?? [])) {
    const seen = run?.recall(contentKey(real)) ?? (await run?.recallEarlier?.(contentKey(real)));
    if (name === 'write_file' || seen === digestAt(real)) known.push(real);
  }
  return known;
}

export async function afterTool(
  hooks: readonly Hook[],
  ...[{ command, input, permissions }, ctx, next]: Parameters<CallHook>
): Promise<Outcome> {
  const paths = (await command.paths?.(input, ctx)) ?? [];
  const due = concerned(hooks, command.name, input, paths, ctx);
  if (due.length === 0) return next();
  const known = permissions.includes('write') ? await knownFiles(command.name, paths, ctx) : [];
  const outcome = await next();
  if (outcome.kind !== 'produced') return outcome;

  const written = known.map(digestAt);
  const output = (await ctx.require(runSecrets)).hide(observationOf(command, outcome));
  for (const { hook, call } of due) {
    const tool_response = { success: true, filePath: call.tool_input.file_path, stdout: output, stderr: '' };
    const { objection, context } = await runHook('after_tool', hook, { ...call, tool_response }, ctx);
    for (const text of [objection, context])
      if (text) tellModel(ctx, `From the user's hook, after ${command.name}:\n${text}`);
  }
  for (const [at, real] of known.entries()) {
    const now = digestAt(real);
    if (!now || now === written[at]) continue;
    // A formatter's change is no reason to make the model read the file again before it may write it.
    remember(ctx, contentKey(real), now);
    tellModel(ctx, `A hook then changed ${(await ctx.require(Workspace)).display(real)}, as a formatter does.`);
  }
  return outcome;
}

export async function atStop(hooks: readonly Hook[], finishing: Finishing, { ctx }: Run): Promise<Review | undefined> {
  const { answer, objections, mayRetry } = finishing;
  const fields = { stop_hook_active: objections > 0, last_assistant_message: answer };
  const reasons: string[] = [];
  for (const hook of hooks) {
    const { objection, halts } = await runHook('stop', hook, fields, ctx);
    if (halts) return undefined;
    if (objection) reasons.push(objection);
  }
  if (reasons.length === 0) return undefined;
  if (mayRetry && objections < MAX_STOP_OBJECTIONS)
    return { objection: `The user's stop hook does not accept this yet:\n${reasons.join('\n\n')}` };
  const why = mayRetry ? `it has sent the work back ${MAX_STOP_OBJECTIONS} times` : 'no budget is left';
  ctx.emit(warning(`A stop hook still objects, but the run ends, because ${why}.`));
  return undefined;
}
