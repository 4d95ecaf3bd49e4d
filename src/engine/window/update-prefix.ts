import { type Context, frontEndOf, renderPrompt } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import { once } from '../../lib/once.ts';
import type { Instructions, OfferedTool } from '../../protocol/index.ts';
import type { ActiveRun } from '../run.ts';
import type { EventOf } from '../state.ts';
import { loadTools, toolSpecOf } from '../tools/catalogue.ts';
import type { PromptPrefix } from './prefix.ts';

/** Enough of a section's start for the model to tell which is meant. */
const QUOTED_LENGTH = 60;

const jsonOf = once((schema: object) => JSON.stringify(schema));
const namesOf = (tools: readonly OfferedTool[]) => tools.map(({ name }) => name).join(', ');

/** Without a way to load tools, a list of them is someone's own choice, to which nothing should be added for the purpose. */
export const isExtensible = ({ initial }: PromptPrefix): boolean =>
  initial.tools.some(({ name }) => name === loadTools.name);

/** A section that has gone is empty. */
function changedSections(told: Instructions, now: Instructions): [string, string][] {
  const names = Object.keys({ ...told, ...now });
  return names.flatMap((name) => ((told[name] ?? '') === (now[name] ?? '') ? [] : [[name, now[name] ?? '']]));
}

function differences(prefix: PromptPrefix, instructions: Instructions, tools: readonly OfferedTool[]) {
  const offered = new Set(tools.map(({ name }) => name));
  const withdrawn = [...prefix.tools.values()].filter(({ name }) => !offered.has(name));
  const isRevised = ({ name, description, schema }: OfferedTool) => {
    const told = prefix.tools.get(name);
    return told && (told.description !== description || jsonOf(told.schema) !== jsonOf(schema));
  };
  return {
    sections: changedSections(prefix.instructions, instructions),
    added: tools.filter(({ name }) => !prefix.tools.has(name)),
    revised: tools.filter(isRevised),
    restored: tools.filter(({ name }) => prefix.withdrawn.includes(name)),
    gone: withdrawn.filter(({ name }) => !prefix.withdrawn.includes(name)),
    withdrawn: withdrawn.map(({ name }) => name),
  };
}

async function describe(changes: ReturnType<typeof differences>, told: Instructions, ctx: Context): Promise<string> {
  const { sections, added, revised, restored, gone } = changes;
  const available = [...restored, ...added];
  const paragraphs = [
    ...sections.map(([name, text]) => {
      const start = oneLine(told[name] ?? '', QUOTED_LENGTH);
      return renderPrompt(ctx, `update.${!start ? 'added' : text ? 'replaced' : 'lapsed'}`, { start, text });
    }),
    ...revised.map(({ name, description, schema }) =>
      renderPrompt(ctx, 'update.tool', { name, description, schema: jsonOf(schema) }),
    ),
    gone.length > 0 && renderPrompt(ctx, 'update.withdrawn', { tools: namesOf(gone) }),
    available.length > 0 && renderPrompt(ctx, 'update.available', { tools: namesOf(available) }),
  ];
  return (await Promise.all(paragraphs)).filter(Boolean).join('\n\n');
}

/** A conversation goes on from a plan to the work. Most protocols cannot add a tool later, so those for the work are declared at once. */
async function toolsForLater(
  { log, ctx }: Pick<ActiveRun, 'log' | 'ctx'>,
  offered: readonly OfferedTool[],
): Promise<OfferedTool[]> {
  if (log.state.start.mode !== 'plan' || !frontEndOf(ctx).inbox) return [];
  const core = (await ctx.catalogue({ ifWritable: true })).filter(({ group }) => !group).map(toolSpecOf);
  return core
    .filter(({ name }) => name !== loadTools.name && !offered.some((tool) => tool.name === name))
    .map(log.withoutSecrets);
}

async function nextEvent({ log, ctx, conversation, ...run }: ActiveRun): Promise<EventOf<'briefed'> | undefined> {
  const { prefix } = conversation;
  // What was told has passed this filter, so anything that has not would differ from it at every step.
  const instructions = log.withoutSecrets(run.instructions);
  const tools = (await run.tools.offered(prefix)).map(log.withoutSecrets);
  const initial = async () => {
    const later = await toolsForLater({ log, ctx }, tools);
    const withdrawn = later.length > 0 ? later.map(({ name }) => name) : undefined;
    return { type: 'briefed', instructions, tools: [...tools, ...later], withdrawn } as const;
  };
  if (!prefix || prefix.isCompacted) return initial();
  const changes = differences(prefix, instructions, tools);
  const { sections, added, revised, withdrawn } = changes;
  if (added.length > 0 && !isExtensible(prefix)) return initial();
  const text = await describe(changes, prefix.instructions, ctx);
  if (!text) return undefined;
  return {
    type: 'briefed',
    instructions: Object.fromEntries(sections),
    tools: [...added, ...revised],
    withdrawn,
    update: { text, added: added.map(({ name }) => name) },
  };
}

/** Tells the model whatever has changed in its instructions and tools since its last request, and gives what it then knows. */
export async function updatePrefix(run: ActiveRun): Promise<PromptPrefix> {
  const event = await nextEvent(run);
  if (event) run.log.record(event);
  // A log takes nothing more once the run has stopped.
  run.ctx.signal.throwIfAborted();
  return run.conversation.prefix as PromptPrefix;
}
