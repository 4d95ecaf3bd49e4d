import { defineCommand, produced, type RunHooks, runSecrets } from 'heddle/pack';
import * as z from 'zod';
import { oneLine } from '../../../lib/clip.ts';
import { indent } from '../../../lib/format.ts';
import { type ListedCommand, slashIn } from '../../../lib/slash.ts';
import { isUsable, slashNameOf } from '../skills/skill.ts';
import { BUILT_IN } from './built-in.ts';

export const expandCommand: Required<RunHooks>['expandGoal'] = async (request, ctx) =>
  slashIn(request.input.goal) ? (await import('./expand.ts')).expand(request, ctx) : request;

const KINDS = { skills: 'skill', commands: 'command', agents: 'sub-agent' } as const;

function show({ name, hint, kind, scope, description, file, isUsable, problems }: ListedCommand): string {
  const lines = [oneLine(description, 200), file, ...problems.map((problem) => `! ${problem}`)];
  const heading = `/${name}${hint ? ` ${hint}` : ''} (${scope} ${kind}${isUsable ? '' : ', not used'})`;
  return `${heading}\n${indent(lines.filter(Boolean).join('\n'))}`;
}

export const listCommands = defineCommand({
  name: 'commands',
  description: 'List the Markdown commands, skills and sub-agents that "/name" runs here, and their problems.',
  permissions: ['read'],
  input: () => z.strictObject({}),
  async run(_input, ctx) {
    const { callableFiles } = await import('./catalogue.ts');
    const { unmetIn } = await import('../agents/definition.ts');
    const files = (await callableFiles(ctx)).map(
      (found): ListedCommand => ({
        name: slashNameOf(found),
        description: found.description,
        hint: oneLine(found.fields.get('argument-hint') ?? (found.kind === 'agents' ? '<task>' : ''), 80),
        kind: KINDS[found.kind],
        scope: found.scope,
        file: found.file,
        isUsable: isUsable(found),
        problems: [...found.problems, ...unmetIn(found, ctx)],
      }),
    );
    const own = BUILT_IN.filter(({ name }) => !files.some((file) => file.isUsable && file.name === name)).map(
      ({ name, description, hint }): ListedCommand => {
        return { name, description, hint, kind: 'command', scope: 'built-in', isUsable: true, problems: [] };
      },
    );
    return produced({ commands: [...own, ...(await ctx.require(runSecrets)).hideAll(files)] });
  },
  render: ({ commands }) => commands.map(show).join('\n\n'),
});
