import { type Context, HeddleError, renderPrompt, type StartRequest, settingsOf, warning } from 'heddle/pack';
import { ownWords } from '../../../lib/piped.ts';
import { isAboutPath, nameMeant, slashIn } from '../../../lib/slash.ts';
import { closest } from '../../../lib/suggest.ts';
import { roleOf, subAgentOf } from '../agents/definition.ts';
import { noteOnFiles } from '../skills/read.ts';
import { type Found, isUsable, slashNameOf } from '../skills/skill.ts';
import { BUILT_IN } from './built-in.ts';
import { callableFiles } from './catalogue.ts';
import { fillTemplate } from './template.ts';

type Expansion = Partial<StartRequest> & { readonly prompt: string };

async function fromFile(found: Found, rest: string, { sessionId }: StartRequest, ctx: Context): Promise<Expansion> {
  if (found.kind !== 'agents') {
    const note = found.kind === 'skills' ? await noteOnFiles(found, ctx) : '';
    const heading = note && `[This is the skill "${found.name}".]\n`;
    return { prompt: heading + note + (await fillTemplate(found, rest, sessionId, ctx)), role: roleOf(found) };
  }
  const { name, instructions, role, guards } = subAgentOf(found, ctx);
  if (!rest) throw new HeddleError('invalid_input', `Give the sub-agent a task, as in: /${name} look at src/`);
  return { prompt: await renderPrompt(ctx, 'agents.direct', { name, instructions, task: rest }), role, guards };
}

/** A goal such as "/health returns 500" names no command, and is left as it is. A likely slip is refused. */
function checkUnknown(typed: string, rest: string, names: readonly string[], files: readonly Found[], ctx: Context) {
  const broken = files.find((found) => slashNameOf(found) === typed.toLowerCase());
  if (broken) throw new HeddleError('invalid_input', `${broken.file} cannot be used. ${broken.problems.join(' ')}`);
  if (isAboutPath(typed, rest)) return;
  const near = names.find((name) => name.endsWith(`:${typed}`)) ?? closest(typed.toLowerCase(), names);
  if (!near && rest) return ctx.emit(warning(`There is no command /${typed}, so the goal is sent as it is.`));
  const advice = near ? `Did you mean /${near}?` : '"heddle commands" lists them.';
  throw new HeddleError(
    'invalid_input',
    `There is no command /${typed}. ${advice} If it is a goal, start it with another word.`,
  );
}

/** Gives a start whose goal is "/name arguments" the prompt that this stands for. */
export async function expand(request: StartRequest, outer: Context): Promise<StartRequest> {
  const { input, place } = request;
  const words = ownWords(input.goal);
  const [typed = '', rest = ''] = slashIn(words) ?? [];
  // No run has begun, so nothing could be undone. These guards also rule out all that anyone could be asked to allow.
  await using ctx = outer.scope({
    place,
    trust: input.trust || outer.trust,
    settings: [settingsOf(input)],
    guards: { readOnly: true, noNetwork: true },
    caller: 'model',
    onEvent: (event) => event.type === 'notice' && outer.emit(event),
  });
  const files = await callableFiles(ctx);
  const usable = files.filter(isUsable);
  const names = [...new Set([...usable, ...BUILT_IN].map(slashNameOf))];
  const name = nameMeant(typed, names);
  const file = usable.find((found) => slashNameOf(found) === name);
  const builtIn = BUILT_IN.find((command) => command.name === name);
  const piped = input.goal.slice(words.length);
  if (file) {
    const expansion = await fromFile(file, rest, request, ctx);
    return { ...request, ...expansion, prompt: expansion.prompt + piped };
  }
  if (builtIn) {
    if (place.workspace === null)
      throw new HeddleError('no_workspace', `/${name} needs a workspace. Name one with --workspace.`);
    const prompt = await renderPrompt(ctx, `commands.${name}`, await builtIn.values(rest, ctx));
    return { ...request, input: { ...input, ...builtIn.flags(input) }, prompt: prompt + piped };
  }
  checkUnknown(typed, rest, names, files, ctx);
  return request;
}
