import { type Context, canRun, type Display, defineContract, findProgram, oncePerRun, Runner } from 'heddle/pack';
import { messageOf } from '../../lib/errors.ts';
import { installLine, PROGRAMS } from './programs.ts';
import type { Raster } from './raster.ts';
import type { Session } from './session.ts';

/** The run's own screen. It starts on first use, and again if it has died. */
export interface Desktop extends Display {
  /** `ctx` is the call's, through which the model is told of a restart. */
  capture(ctx: Context): Promise<Raster>;
  session(): Promise<Session>;
}

export const Desktop = defineContract<Desktop>('Desktop');

export const SCREEN_GROUP = {
  name: 'screen',
  description: 'see and use windows on a private desktop, when code, the shell and the browser will not do',
};

const hasServer = oncePerRun((ctx) => findProgram('Xvfb', ctx) !== undefined);

/** Whether there could be a desktop, as far as is known without starting anything. */
async function mayHaveDesktop(ctx: Context): Promise<boolean> {
  if (ctx.place.workspace === null || ctx.guards.readOnly) return false;
  return (await ctx.require(Runner)).kind === 'container' || hasServer(ctx);
}

/** For the `available` of a tool that uses the desktop. */
export const available = async (ctx: Context): Promise<boolean> =>
  (await mayHaveDesktop(ctx)) && canRun(ctx, 'screen_act');

/** Until the desktop is wanted, nothing is started or even loaded. */
export function createDesktop(run: Context): Desktop {
  let loaded: Promise<Session> | undefined;
  const session = () => (loaded ??= import('./session.ts').then(({ Session }) => new Session(run)));
  return {
    session,
    capture: async (ctx) => (await session()).capture(ctx),
    async envFor({ lasting }, ctx) {
      if (!loaded && !(lasting && (await mayHaveDesktop(ctx)))) return {};
      // Most commands need no display. For one that does, `offer` gives the reason why there is none.
      return (await session()).envFor(lasting, ctx).catch(() => ({}));
    },
    async offer(ctx) {
      if (!(await mayHaveDesktop(ctx)))
        return `There is no desktop. On Linux the user can install one with: ${installLine([...Object.keys(PROGRAMS), 'openbox'])}`;
      const next = `The private desktop has now started, and commands get its DISPLAY, so set none yourself. Run it again, in the shell's background if it stays open. To see and use it, load the "${SCREEN_GROUP.name}" tools.`;
      return (await session()).start(ctx).then(() => next, messageOf);
    },
  };
}
