import {
  type CallHook,
  type Context,
  type HealthCheck,
  HeddleError,
  type Pack,
  settingsFiles,
  warning,
} from 'heddle/pack';
import { addedPacks, describeBroken, namedIn, packSettings } from './added.ts';
import { PENDING } from './commands.ts';
import { recordDigests } from './tampering.ts';

// How added packs take part in start-up and in runs. Each of these costs next to nothing where there are none.

/** Registers the packs that trusted settings name. Throws if the settings cannot be read, then or afterwards. */
export async function loadAddedPacks(register: (pack: Pack) => void, ctx: Context): Promise<void> {
  if (ctx.ambient && !(await ctx.require(settingsFiles)).maySet('load')) return;
  const layers = await ctx.layers();
  if (layers.flatMap(namedIn).length === 0) return;
  await (await import('./load.ts')).loadPacks(layers, register, ctx);
  await ctx.configuration();
}

export const packsHealth: HealthCheck = async (ctx) => {
  const packs = await (await import('./status.ts')).checkPacks(ctx);
  const broken = packs.filter(({ status }) => status === 'broken');
  if (broken.length > 0)
    throw new Error(broken.map(({ name, problem }) => `The pack "${name}" is broken. ${problem}`).join(' '));
  return packs.map(({ name }) => name).join(', ') || 'None is added.';
};

/** Otherwise a model could be rid of a pack's vetoes by writing any file into its folder. */
async function stopIfAnyTampered(ctx: Context): Promise<void> {
  for (const { name, addAgain } of (await ctx.require(addedPacks)).states) {
    if (!addAgain || !Object.hasOwn((await ctx.settings(packSettings)).load, name)) continue;
    throw new HeddleError(
      'not_ready',
      `No run or tool may go on without the pack "${name}", which a run may have changed. Read it and run "${addAgain}", or remove it. Then start Heddle again.`,
    );
  }
}

/** A run goes without an absent pack's tools and vetoes, so that is never left unsaid. */
export async function warnOfAbsentPacks(ctx: Context): Promise<void> {
  const { states } = await ctx.require(addedPacks);
  for (const name of Object.keys((await ctx.settings(packSettings)).load)) {
    const state = states.find((other) => other.name === name);
    if (!state) await (await import('./status.ts')).trackIfFolder(name, ctx);
    if (!state?.pack) ctx.emit(warning(describeBroken(state ?? { name, problem: PENDING })));
  }
  await stopIfAnyTampered(ctx);
}

export const guardPackFolders: CallHook = async ({ permissions }, ctx, next) => {
  if (ctx.caller === 'cli') return next();
  await stopIfAnyTampered(ctx);
  if (permissions.some((permission) => permission !== 'read' && permission !== 'network')) recordDigests(ctx);
  return next();
};
