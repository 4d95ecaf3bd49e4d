import {
  type Context,
  canRun,
  type Display,
  defineService,
  findProgram,
  oncePerRun,
  Runner,
  tellModel,
  tellOnResume,
} from 'heddle/pack';
import { oneAtATime } from '../../lib/async.ts';
import { messageOf } from '../../lib/errors.ts';
import { installLine, PROGRAMS } from './x11/programs.ts';
import type { XServer } from './x11/server.ts';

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
export const canUseDesktop = async (ctx: Context): Promise<boolean> =>
  (await mayHaveDesktop(ctx)) && canRun(ctx, 'screen_act');

/**
 * The run's own screen. Until it is wanted nothing is started or even loaded, and it starts again if it has died. The
 * runner ends its processes with the run.
 */
class Desktop implements Display {
  readonly #run: Context;
  /** Calls that only look run side by side. */
  readonly #inTurn = oneAtATime(<T>(work: () => Promise<T>) => work());
  #server: XServer | undefined;

  constructor(run: Context) {
    this.#run = run;
  }

  /** The server, started if need be. `ctx` is the call's, through which the model is told of a restart. */
  start(ctx: Context): Promise<XServer> {
    return this.#withServer(ctx, (server) => server.start().then(() => server));
  }

  async envFor({ lasting }: { lasting: boolean }, ctx: Context) {
    const isUp = this.#server?.isUp;
    if (!isUp && !(lasting && (await mayHaveDesktop(ctx)))) return {};
    const ready = isUp ? this.start(ctx) : this.#withServer(ctx, async (server) => (await server.listen()) && server);
    // Most commands need no display. For one that does, `offer` gives the reason why there is none.
    const server = await ready.catch(() => undefined);
    return server ? server.env : {};
  }

  async offer(ctx: Context): Promise<string> {
    if (!(await mayHaveDesktop(ctx)))
      return `There is no desktop. On Linux the user can install one with: ${installLine([...Object.keys(PROGRAMS), 'openbox'])}`;
    const next = `The private desktop has now started, and commands get its DISPLAY, so set none yourself. Run it again, in the shell's background if it stays open. To see and use it, load the "${SCREEN_GROUP.name}" tools.`;
    return this.start(ctx).then(() => next, messageOf);
  }

  /** A server that fails is not kept. */
  #withServer<T>(ctx: Context, work: (server: XServer) => Promise<T>): Promise<T> {
    return this.#inTurn(async () => {
      try {
        const server = await this.#liveServer(ctx);
        const value = await work(server);
        if (server.isUp)
          tellOnResume(ctx, 'desktop', 'The desktop was reset: the programs that you started on it have ended.');
        return value;
      } catch (error) {
        await this.#server?.stop();
        this.#server = undefined;
        throw error;
      }
    });
  }

  async #liveServer(ctx: Context): Promise<XServer> {
    if (this.#server && (await this.#server.isAlive())) return this.#server;
    const restarted =
      'The desktop had ended, and was started again. Its windows are gone, so start their programs again.';
    if (this.#server?.isUp) tellModel(ctx, restarted);
    await this.#server?.stop();
    this.#server = new (await import('./x11/server.ts')).XServer(this.#run);
    await this.#server.open();
    return this.#server;
  }
}

export const desktop = defineService('run', (ctx) => new Desktop(ctx));
