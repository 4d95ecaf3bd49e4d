import { setTimeout as sleep } from 'node:timers/promises';
import {
  Meter,
  type Model,
  ModelError,
  type ModelFault,
  type ModelRequest,
  Provider,
  type Reply,
  type Role,
  warning,
} from '../../contracts/index.ts';
import { type Context, messageOf } from '../../kernel/index.ts';
import { chainFor, type ModelName } from './chain.ts';
import { modelSettings } from './settings.ts';

/** A model as one run uses it, with what the run has found out about it. */
export interface Link {
  readonly model: Model;
  readonly found: { noTools: boolean; noSchemas: boolean };
  send(request: Omit<ModelRequest, 'signal'>): Promise<Reply>;
}

const PASSING: readonly ModelFault[] = ['unreachable', 'unavailable', 'rate_limited'];
const FIRST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 60_000;

export class Router {
  readonly #ctx: Context;
  readonly #opened = new Map<string, Promise<Omit<Link, 'send'>>>();

  constructor(ctx: Context) {
    this.#ctx = ctx;
  }

  /** Does `work` with the first model of a role's chain that does not fail at it. */
  async use<T>(role: Role, work: (link: Link) => Promise<T>): Promise<T> {
    const chain = await chainFor(role, this.#ctx);
    for (const [index, name] of chain.entries()) {
      try {
        const opened = await this.#open(name);
        return await work({ ...opened, send: (request) => this.#send(role, opened.model, request) });
      } catch (error) {
        const next = chain[index + 1];
        if (!next || !(error instanceof ModelError)) throw error;
        this.#ctx.emit(warning(`${error.message} Using ${next.id}.`));
      }
    }
    throw new Error('A chain is never empty.');
  }

  #open({ id, provider, name }: ModelName): Promise<Omit<Link, 'send'>> {
    const open = async () => {
      const { tool_calling, context_tokens: contextTokens } = await this.#ctx.settings(modelSettings);
      const model = await (await this.#ctx.require(Provider, provider)).open(name, this.#ctx, { contextTokens });
      return { model, found: { noTools: !model.nativeTools || tool_calling === 'structured', noSchemas: false } };
    };
    const opened = this.#opened.get(id) ?? open();
    this.#opened.set(id, opened);
    return opened;
  }

  async #send(role: Role, model: Model, request: Omit<ModelRequest, 'signal'>): Promise<Reply> {
    const { signal } = this.#ctx;
    const { retries } = await this.#ctx.settings(modelSettings);
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.#metered(role, model, { ...request, signal });
      } catch (error) {
        if (!(error instanceof ModelError) || !PASSING.includes(error.code) || attempt === retries) throw error;
        const wait = error.retryAfterMs ?? FIRST_WAIT_MS * 2 ** attempt * (0.5 + Math.random() / 2);
        if (wait > LONGEST_WAIT_MS) throw error;
        await sleep(wait, undefined, { signal });
      }
    }
  }

  /** The one point that every model request passes. */
  async #metered(role: Role, model: Model, request: ModelRequest): Promise<Reply> {
    const meter = this.#ctx.bound(Meter);
    const call = { role, model: model.id };
    await meter?.before(call);
    const started = performance.now();
    const ms = () => Math.round(performance.now() - started);
    try {
      const reply = await model.generate(request);
      meter?.after({ ...call, ms: ms(), usage: reply.usage });
      return reply;
    } catch (error) {
      const code = request.signal.aborted ? 'cancelled' : error instanceof ModelError ? error.code : 'error';
      meter?.after({ ...call, ms: ms(), error: { code, message: messageOf(error) } });
      throw error;
    }
  }
}
