import { type Context, PackHost } from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { givesFunction } from './attribute.ts';
import { contentsOf, warningsOf } from './describe.ts';
import { entriesIn, strongest } from './entries.ts';
import { checkSettings } from './load.ts';
import { watch } from './seals.ts';

const namedNow = async (ctx: Context) =>
  strongest((await (await ctx.require(PackHost)).layers(ctx)).flatMap((layer) => entriesIn(layer, ctx)));

/** A run in another workspace than Heddle started in may be the first to meet that workspace's packs. */
export async function watchFolder(name: string, ctx: Context): Promise<void> {
  const entry = (await namedNow(ctx)).find((other) => other.name === name);
  if (entry?.kind === 'folder') watch(ctx.home, entry.source);
}

/** Each pack that the configuration names now, with what became of it at the start. */
export async function survey(ctx: Context) {
  const { states } = await ctx.require(PackHost);
  return (await namedNow(ctx)).map(({ name, source, file }) => {
    const state = states.find((other) => other.name === name && other.source === source);
    const contents = contentsOf(state?.pack ?? { name });
    const status = !state ? 'pending' : state.pack ? 'loaded' : 'broken';
    return { name, source, file, status, problem: state?.problem ?? null, ...contents, warnings: warningsOf(contents) };
  });
}

/** The survey, in which a pack that has loaded and would still fail a run is broken too. */
export async function examine(ctx: Context): Promise<Surveyed[]> {
  const host = await ctx.require(PackHost);
  const examined = (await survey(ctx)).map(async (surveyed) => {
    const pack = surveyed.status === 'loaded' && host.states.find(({ name }) => name === surveyed.name)?.pack;
    if (!pack) return surveyed;
    try {
      checkSettings(pack, await host.layers(ctx));
      // Any other provision may need a run, or start something.
      for (const provision of pack.provides ?? [])
        if (provision.lifetime === 'host' && givesFunction(provision))
          await ctx.require(provision.contract, provision.name);
      return surveyed;
    } catch (error) {
      return { ...surveyed, status: 'broken', problem: messageOf(error) };
    }
  });
  return Promise.all(examined);
}

export type Surveyed = Awaited<ReturnType<typeof survey>>[number];
