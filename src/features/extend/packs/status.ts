import { type Context, configureOnly } from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { addedPacks } from './added.ts';
import { contentsOf, warningsOf } from './contents.ts';
import { givesFunction } from './load.ts';
import { entriesOf, strongest } from './sources.ts';
import { trackFolder } from './tampering.ts';

/** A run in another workspace than Heddle started in may be the first to meet that workspace's packs. */
export async function trackIfFolder(name: string, ctx: Context): Promise<void> {
  const entry = strongest(await entriesOf(ctx)).find((other) => other.name === name);
  if (entry?.kind === 'folder') trackFolder(ctx.home, entry.source);
}

/** Each pack that the configuration names now, with what became of it at the start. */
export async function listPacks(ctx: Context) {
  const { states } = await ctx.require(addedPacks);
  return strongest(await entriesOf(ctx)).map(({ name, source, file }) => {
    const state = states.find((other) => other.name === name && other.source === source);
    const contents = contentsOf(state?.pack ?? { name });
    const status = !state ? 'pending' : state.pack ? 'loaded' : 'broken';
    return { name, source, file, status, problem: state?.problem ?? null, ...contents, warnings: warningsOf(contents) };
  });
}

/** The same, but here a pack that has loaded and would still fail a run is broken too. */
export async function checkPacks(ctx: Context): Promise<PackStatus[]> {
  const { states } = await ctx.require(addedPacks);
  const examined = (await listPacks(ctx)).map(async (listed) => {
    const pack = listed.status === 'loaded' && states.find(({ name }) => name === listed.name)?.pack;
    if (!pack) return listed;
    try {
      configureOnly(pack.settings ?? [], await ctx.layers());
      // Any other provision may need a run, or start something.
      for (const provision of pack.provides ?? [])
        if (provision.lifetime === 'host' && givesFunction(provision))
          await ctx.require(provision.contract, provision.name);
      return listed;
    } catch (error) {
      return { ...listed, status: 'broken', problem: messageOf(error) };
    }
  });
  return Promise.all(examined);
}

export type PackStatus = Awaited<ReturnType<typeof listPacks>>[number];
