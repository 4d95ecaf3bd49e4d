import { type Context, tellModel, tellOnResume } from 'heddle/pack';
import type { Raster } from './raster.ts';
import { Server } from './server.ts';
import { type Env, runHelper } from './spawn.ts';
import { decodeXwd } from './xwd.ts';

/** A run's desktop, across the lives of its servers. The runner ends their processes with the run. */
export class Session {
  readonly #run: Context;
  #server: Server | undefined;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(run: Context) {
    this.#run = run;
  }

  /** The server, started if need be. */
  start(ctx: Context): Promise<Server> {
    return this.#with(ctx, async (server) => {
      await server.start();
      return server;
    });
  }

  async capture(ctx: Context): Promise<Raster> {
    const { dump, env } = await this.start(ctx);
    return decodeXwd(await runHelper(ctx, dump, env));
  }

  async envFor(lasting: boolean, ctx: Context): Promise<Env> {
    if (this.#server?.isUp) return (await this.start(ctx)).env;
    return lasting ? this.#with(ctx, async (server) => ((await server.listen()) ? server.env : {})) : {};
  }

  /** Calls that only look run side by side, so each waits its turn here. A server that fails is not kept. */
  #with<T>(ctx: Context, work: (server: Server) => Promise<T>): Promise<T> {
    const result = this.#turn.then(async () => {
      try {
        const server = await this.#living(ctx);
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
    this.#turn = result.catch(() => {});
    return result;
  }

  async #living(ctx: Context): Promise<Server> {
    if (this.#server && (await this.#server.isAlive())) return this.#server;
    if (this.#server?.isUp)
      tellModel(
        ctx,
        'The desktop had ended, and was started again. Its windows are gone, so start their programs again.',
      );
    await this.#server?.stop();
    this.#server = new Server(this.#run);
    await this.#server.open();
    return this.#server;
  }
}
