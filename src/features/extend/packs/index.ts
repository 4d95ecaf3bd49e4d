import { existsSync } from 'node:fs';
import {
  CallHook,
  type Context,
  definePack,
  describeBroken,
  HealthCheck,
  HeddleError,
  PackHost,
  PackLoader,
  provide,
  RunHooks,
  warning,
} from 'heddle/pack';
import { PENDING, packsAdd, packsDoctor, packsLink, packsList, packsNew, packsRemove } from './commands.ts';
import { sealsFolder } from './seals-folder.ts';
import { packSettings } from './settings.ts';

const checkPacks: HealthCheck = async (ctx) => {
  const packs = await (await import('./survey.ts')).examine(ctx);
  const broken = packs.filter(({ status }) => status === 'broken');
  if (broken.length > 0)
    throw new Error(broken.map(({ name, problem }) => `The pack "${name}" is broken. ${problem}`).join(' '));
  return packs.map(({ name }) => name).join(', ') || 'None is added.';
};

/** Otherwise a model could be rid of a pack's vetoes by writing any file into its folder. */
async function refuseIfUnsealed(ctx: Context): Promise<void> {
  for (const { name, unsealed } of (await ctx.require(PackHost)).states) {
    if (!unsealed || !Object.hasOwn((await ctx.settings(packSettings)).load, name)) continue;
    throw new HeddleError(
      'not_ready',
      `No run or tool may go on without the pack "${name}", which a run may have changed. Read it and run "${unsealed}", or remove it. Then start Heddle again.`,
    );
  }
}

/** A run goes without an absent pack's tools and vetoes, so that is never left unsaid. */
async function checkAbsent(ctx: Context): Promise<void> {
  const { states } = await ctx.require(PackHost);
  for (const name of Object.keys((await ctx.settings(packSettings)).load)) {
    const state = states.find((other) => other.name === name);
    if (!state) await (await import('./survey.ts')).watchFolder(name, ctx);
    if (!state?.pack) ctx.emit(warning(describeBroken(state ?? { name, problem: PENDING })));
  }
  await refuseIfUnsealed(ctx);
}

const keepSeals: CallHook = async ({ permissions }, ctx, next) => {
  if (ctx.caller === 'cli') return next();
  await refuseIfUnsealed(ctx);
  const writes = permissions.some((permission) => permission !== 'read' && permission !== 'network');
  if (writes && existsSync(sealsFolder(ctx.home))) (await import('./seals.ts')).sealWithinReach(ctx);
  return next();
};

export const packsPack = definePack({
  name: 'packs',
  settings: [packSettings],
  commands: [packsAdd, packsRemove, packsList, packsDoctor, packsNew, packsLink],
  provides: [
    provide(PackLoader, async (ctx) => (await import('./load.ts')).packLoader(ctx)),
    provide(HealthCheck, () => checkPacks, { name: 'packs' }),
    provide(RunHooks, () => ({ beforeStart: checkAbsent }), { name: 'packs' }),
    provide(CallHook, () => keepSeals, { name: 'packs' }),
  ],
});
