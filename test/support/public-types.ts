// Compiled by api.test.js against the published declarations, as a pack that ships declarations of its own would be.
import { type Context, defineCommand, definePack, type Heddle, nothing, produced } from 'heddle';
import { defineSettings, Journal, type Models, provide, Veto, type Workspace } from 'heddle/pack';
import { journalSuite, scriptedModel } from 'heddle/testing';
import * as z from 'zod';

export const settings = defineSettings({ section: 'a-b', schema: z.strictObject({ size: z.int().default(1) }) });
export const veto = provide(Veto, () => (call) => (call.command === 'shell' ? 'No.' : undefined), { name: 'a-b' });

export async function lastRun(ctx: Context) {
  const [run] = await (await ctx.require(Journal)).list({ limit: (await ctx.settings(settings)).size });
  return run ? produced(run) : nothing('There is no run.');
}

export const last = defineCommand({
  name: 'a-b last',
  description: 'Show the last run.',
  permissions: ['read'],
  input: z.strictObject({}),
  run: (_input, ctx) => lastRun(ctx),
});

export const pack = definePack({ name: 'a-b', settings: [settings], commands: [last], provides: [veto] });
export const model = scriptedModel(['Done.']);
export const check = (test: (name: string, body: () => Promise<void>) => void) =>
  journalSuite(test, () => ({ packs: [pack] }));

declare module 'heddle/pack' {
  interface Commands {
    'a-b last': typeof last;
  }
}

export async function typedCalls(heddle: Heddle, ctx: Context): Promise<unknown[]> {
  const found = await heddle.invoke('grep', { pattern: 'TODO' });
  const run = await ctx.invoke('a-b last');
  const untyped = await heddle.invoke<{ size: number }>('c-d size', { any: 'input' });
  // @ts-expect-error: The argument is misspelt.
  await heddle.invoke('grep', { patern: 'TODO' });
  // @ts-expect-error: The input is required.
  await ctx.invoke('read_file');
  if (found.kind !== 'produced' || run.kind !== 'produced' || untyped.kind !== 'produced') return [];
  // @ts-expect-error: The value has no such member.
  found.value.nonsense;
  return [run.value.id satisfies string, untyped.value.size satisfies number];
}

export const typedVeto: Veto = ({ command, input }) => {
  // @ts-expect-error: Only the shell's input has a command.
  if (command === 'edit_file') return input.command;
  return command === 'write_file' ? input.path : undefined;
};

// The members that the released declarations had.
export type Released = [
  Pick<Context, 'home' | 'cwd' | 'env' | 'place' | 'caller' | 'guards' | 'signal'>,
  Pick<Context, 'emit' | 'settings' | 'require' | 'names' | 'invoke'>,
  Pick<typeof settings, 'section' | 'schema' | 'env' | 'needsTrust' | 'isSecret'>,
  Pick<Models, 'structured'>,
  Pick<Workspace, 'resolve' | 'isHidden' | 'display'>,
  Pick<typeof last, 'name' | 'description' | 'permissions' | 'permissionsFor' | 'paths' | 'target' | 'group'>,
  Pick<typeof last, 'surfaces' | 'available' | 'input' | 'run' | 'render' | 'observe' | 'cli'>,
];
