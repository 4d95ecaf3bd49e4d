import { type Context, messageOf, toFailure } from '../kernel/index.ts';
import { type ChatRole, warning } from '../protocol/index.ts';
import { factsOf } from './catalog.ts';
import { checkChain, type ReadyModel } from './chain.ts';
import { Health } from './health.ts';
import { MeteredModel } from './metering.ts';
import { type ChatRequest, type Model, ModelError, type Reply } from './provider.ts';
import { providerOf } from './providers.ts';
import { fromRecentRuns, judgedIn, rank } from './ranking.ts';
import { isPassing, MAX_WAIT_MS, waitToRetry } from './retry.ts';
import { modelSettings, orderOf } from './settings.ts';

/** What a run has found out about a model. */
interface Findings {
  noTools: boolean;
  noSchemas: boolean;
  /** It has answered in this run, so a failure to connect is an outage and not a wrong address. */
  reached: boolean;
}

/** A model as one run uses it. */
export interface Link {
  readonly name: ReadyModel;
  readonly model: Model;
  readonly contextTokens: number | undefined;
  readonly found: Findings;
  send(request: Omit<ChatRequest, 'signal'>): Promise<Reply>;
}

interface Opened extends Omit<Link, 'model' | 'send'> {
  readonly metered: MeteredModel;
}

/** With another model to turn to, there is less reason to be patient. */
const BACKED = { retries: 2, maxWaitMs: 10_000 };

/** What a run has learned of its models, which its delegated children share. */
class Known {
  readonly chains = new Map<ChatRole, Promise<ReadyModel[]>>();
  readonly opened = new Map<string, Promise<Opened>>();
  /** Models that would fail this run again in the same way. */
  readonly unfit = new Set<string>();
  /** Models that have found a request too long. A shorter one may do, so they go ahead of those in trouble. */
  readonly outgrown = new Set<string>();
  /** Models that have failed at a picture, which says nothing about their other roles. */
  readonly unfitToSee = new Set<string>();
}

export class Router {
  readonly #ctx: Context;
  readonly #health: Health;
  readonly #known: Known;

  constructor(ctx: Context, known = new Known()) {
    this.#known = known;
    this.#ctx = ctx;
    this.#health = new Health(ctx);
  }

  in(ctx: Context): Router {
    return new Router(ctx, this.#known);
  }

  /** The models of a role's chain that are ready. Those that are not get one warning. */
  chain(role: ChatRole): Promise<ReadyModel[]> {
    const check = async () => {
      const checked = await checkChain(role, this.#ctx);
      const ready = checked.filter((model) => 'where' in model);
      const broken = checked.filter((model) => 'error' in model);
      if (ready.length === 0) throw broken[0]?.error;
      for (const { id, error } of broken) this.#ctx.emit(warning(`Leaving ${id} out of the chain. ${error.message}`));
      return this.#ranked(role, ready);
    };
    const chain = this.#known.chains.get(role) ?? check();
    this.#known.chains.set(role, chain);
    return chain;
  }

  /** Does `work` with the first model of a role's chain that does not fail at it. If all do, a caller that `canShorten` its request is told of any that found it too long. */
  async use<T>(
    role: ChatRole,
    work: (link: Link) => Promise<T>,
    { canShorten = false, among }: { canShorten?: boolean; among?: readonly ReadyModel[] } = {},
  ): Promise<T> {
    const chain = among ?? (await this.chain(role));
    const unfit = role === 'vision' ? this.#known.unfitToSee : this.#known.unfit;
    const isOutgrown = ({ id }: ReadyModel) => Number(this.#known.outgrown.has(id));
    const queue = await this.#health.healthiestFirst(
      chain.toSorted((a, b) => isOutgrown(a) - isOutgrown(b)),
      unfit,
    );
    let overflow: unknown;
    const tries = queue.length;
    let hurried: ReadyModel | undefined;
    for (const [index, name] of queue.entries()) {
      try {
        const opened = await this.#open(name);
        const send: Link['send'] = async (request) => {
          const reply = await this.#send(role, opened, request, index < tries - 1);
          // The last model's refusal is left to the caller, which knows what it means for the work.
          if (reply.finish !== 'filtered' || !(queue[index + 1] ?? (index < tries && hurried))) return reply;
          throw new ModelError('filtered', `${name.id} declined, or its provider filtered the reply.`);
        };
        return await work({ ...opened, model: opened.metered.model, send });
      } catch (error) {
        const { code, reason } = toFailure(error);
        if (!(error instanceof ModelError || code === 'not_ready')) throw error;
        if (error instanceof ModelError) await this.#health.gaveUp(name, error);
        const passing = isPassing(error);
        if (passing) hurried ??= name;
        else (code === 'context_overflow' && role !== 'vision' ? this.#known.outgrown : unfit).add(name.id);
        if (code === 'context_overflow' && canShorten) overflow ??= error;
        // A model that was given up early, for a fallback that proved broken, gets the patience it would have had alone.
        if (index === tries - 1 && !passing && hurried) queue.push(hurried);
        const next = queue[index + 1];
        if (!next) throw overflow ?? error;
        this.#ctx.emit(warning(`Switching to ${next.id}. ${reason}`));
      }
    }
    throw new Error('A chain is never empty.');
  }

  async #ranked(role: ChatRole, chain: ReadyModel[]): Promise<ReadyModel[]> {
    if (chain.length === 1 || (await orderOf(role, this.#ctx)) === 'given') return chain;
    try {
      return rank(chain, (await fromRecentRuns(this.#ctx, judgedIn)).flat());
    } catch (error) {
      this.#ctx.emit(warning(`Keeping the chain as given, because earlier runs cannot be read. ${messageOf(error)}`));
      return chain;
    }
  }

  #open(name: ReadyModel): Promise<Opened> {
    const ctx = this.#ctx;
    const open = async () => {
      const { tool_calling, context_tokens } = await ctx.settings(modelSettings);
      const facts = await factsOf(name.id, ctx);
      const contextTokens = context_tokens ?? facts.context_tokens;
      const model = await (await providerOf(name.provider, ctx)).open(name.name, ctx, { contextTokens });
      const found = {
        noTools: !model.nativeTools || tool_calling === 'structured',
        noSchemas: facts.structured_output === false,
        reached: false,
      };
      return {
        name,
        found,
        contextTokens: model.contextTokens ?? contextTokens,
        metered: new MeteredModel(model, facts),
      };
    };
    const opened = this.#known.opened.get(name.id) ?? open();
    this.#known.opened.set(name.id, opened);
    return opened;
  }

  async #send(role: ChatRole, opened: Opened, request: Omit<ChatRequest, 'signal'>, isBacked: boolean): Promise<Reply> {
    const { name, metered, found } = opened;
    const { signal } = this.#ctx;
    const { retries: chosen } = await this.#ctx.settings(modelSettings);
    const retries = isBacked ? Math.min(BACKED.retries, chosen ?? Infinity) : chosen;
    for (let attempt = 0; ; attempt++) {
      try {
        const reply = await metered.send(role, { ...request, signal }, this.#ctx);
        found.reached = true;
        await this.#health.succeeded(name);
        return reply;
      } catch (error) {
        // The budget refused a retry. Its last call should go to a model that is not failing.
        if (attempt > 0 && toFailure(error).code === 'budget_exhausted') this.#known.unfit.add(name.id);
        if (!isPassing(error)) throw error;
        const broken = (await this.#health.requestFailed(name, error)) && isBacked;
        const tries = {
          attempt,
          retries: broken ? 0 : retries,
          maxWaitMs: isBacked ? BACKED.maxWaitMs : MAX_WAIT_MS,
          reached: found.reached,
        };
        await waitToRetry(name.id, error, tries, this.#ctx);
      }
    }
  }
}
