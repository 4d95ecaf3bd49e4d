import type { Context } from './command.ts';
import { defineContract } from './contract.ts';
import { provide } from './services.ts';

export type Prompt = (values: Readonly<Record<string, string>>) => string;

/** Provided under the prompt's name, so that a pack can replace one. */
export const Prompt = defineContract<Prompt>('Prompt');

export async function renderPrompt(ctx: Context, name: string, values: Parameters<Prompt>[0] = {}): Promise<string> {
  return (await ctx.require(Prompt, name))(values);
}

export const providePrompts = (prompts: Readonly<Record<string, Prompt>>) =>
  Object.entries(prompts).map(([name, prompt]) => provide(Prompt, () => prompt, { name }));
