import { type Context, defineService, messageOf, toFailure } from '../../kernel/index.ts';
import { type ChatRole, notice, warning } from '../../protocol/index.ts';
import { factsOf } from '../catalog/catalog.ts';
import { meteredGenerate } from '../metering/meter.ts';
import { type ChatRequest, type Model, ModelError, type Reply } from '../provider.ts';
import { providerOf } from '../providers/hosted.ts';
import { modelSettings, orderOf } from '../settings.ts';
import { checkChain, type ReadyModel } from './chain.ts';
import { healthiestFirst, recordFailure, recordGivingUp, recordSuccess } from './health.ts';
import { fromRecentRuns, judgedIn, rank } from './ranking.ts';
import { isTransient, withRetries } from './retry.ts';
import { LimitReached, waitForLimit } from './wait-for-limit.ts';

/** A model as one run uses it. Its requests are metered and retried. */
export interface RoutedModel {
  readonly name: ReadyModel;
  readonly model: Model;
  readonly contextTokens: number | undefined;
  /** What the run has found out about it. Once it has been `reached`, a failure to connect is not a wrong address. */
  readonly learned: { noTools: boolean; noSchemas: boolean; reached: boolean };
  send(request: Omit<ChatRequest, 'signal'>): Promise<Reply>;
}

type OpenModel = Omit<RoutedModel, 'send'> & { readonly generate: ReturnType<typeof meteredGenerate> };

/** With another model to turn to, there is less reason to be patient. */
const WITH_FALLBACK = { retries: 2, maxWaitMs: 10_000 };

/** The models of which the person has been told that they take no effort. */
const toldOfEffort = defineService('host', () => new Set<string>());

interface UseOptions {
  readonly canShorten?: boolean;
  /** The work cannot go on without this request, so a person may choose to wait for a limit to end. */
  readonly mayWait?: boolean;
  readonly among?: readonly ReadyModel[];
}

/** What a run has learned of its models, which its delegated children share. */
class Known {
  readonly chains = new Map<ChatRole, Promise<ReadyModel[]>>();
  readonly opened = new Map<string, Promise<OpenModel>>();
  /** Models that would fail this run again in the same way. */
  readonly unfit = new Set<string>();
  /** Models that have found a request too long. A shorter one may do, so they go ahead of those in trouble. */
  readonly overflowed = new Set<string>();
  /** Models that have failed at a picture, which says nothing about their other roles. */
  readonly unfitForVision = new Set<string>();
  /** Models that take no picture at all. */
  readonly withoutVision = new Set<string>();
  /** The wait for a limit that is under way. Requests that meet it together share one question. */
  waiting: Promise<boolean> | undefined;
}

/** Chooses the model for each of a run's requests, and falls back along the role's chain. */
export class Router {
  readonly known: Known;
  readonly #ctx: Context;

  constructor(ctx: Context, known = new Known()) {
    this.known = known;
    this.#ctx = ctx;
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
    const chain = this.known.chains.get(role) ?? check();
    this.known.chains.set(role, chain);
    return chain;
  }

  /**
   * Does `work` with the first model of a role's chain that does not fail at it. If all do, a caller that `canShorten`
   * its request is told of any that found it too long.
   */
  async use<T>(role: ChatRole, work: (routed: RoutedModel) => Promise<T>, options: UseOptions = {}): Promise<T> {
    for (;;) {
      try {
        return await this.#tryEach(role, work, options);
      } catch (error) {
        if (!(error instanceof LimitReached && options.mayWait)) throw error;
        this.known.waiting ??= waitForLimit(error, this.#ctx).finally(() => {
          this.known.waiting = undefined;
        });
        if (!(await this.known.waiting)) throw error;
      }
    }
  }

  async #tryEach<T>(role: ChatRole, work: (routed: RoutedModel) => Promise<T>, { canShorten, among }: UseOptions) {
    const chain = among ?? (await this.chain(role));
    const unfit = role === 'vision' ? this.known.unfitForVision : this.known.unfit;
    const hasOverflowed = ({ id }: ReadyModel) => Number(this.known.overflowed.has(id));
    const queue = await healthiestFirst(
      chain.toSorted((a, b) => hasOverflowed(a) - hasOverflowed(b)),
      this.#ctx,
      unfit,
    );
    let overflow: unknown;
    let soonest: LimitReached | undefined;
    const tries = queue.length;
    let givenUpEarly: ReadyModel | undefined;
    for (const [index, name] of queue.entries()) {
      try {
        const opened = await this.#open(name);
        const send: RoutedModel['send'] = async (request) => {
          const reply = await this.#send(role, opened, request, index < tries - 1);
          // The last model's refusal is left to the caller, which knows what it means for the work.
          if (reply.finish !== 'filtered' || !(queue[index + 1] ?? (index < tries && givenUpEarly))) return reply;
          throw new ModelError('filtered', `${name.id} declined, or its provider filtered the reply.`);
        };
        return await work({ ...opened, send });
      } catch (error) {
        const { code, reason } = toFailure(error);
        if (!(error instanceof ModelError || code === 'not_ready')) throw error;
        if (error instanceof ModelError) await recordGivingUp(name, error, this.#ctx);
        const isRetriable = isTransient(error);
        // The caller can go on without its pictures, so another model need not take over the work.
        if (code === 'pictures_unsupported' && role !== 'vision') {
          this.known.withoutVision.add(name.id);
          throw error;
        }
        if (isRetriable) givenUpEarly ??= name;
        else (code === 'context_overflow' && role !== 'vision' ? this.known.overflowed : unfit).add(name.id);
        if (error instanceof LimitReached && error.until < (soonest?.until ?? Infinity)) soonest = error;
        if (code === 'context_overflow' && canShorten) overflow ??= error;
        // A model that was given up early, for a fallback that proved broken, gets the patience it would have had alone.
        if (index === tries - 1 && !isRetriable && givenUpEarly) queue.push(givenUpEarly);
        const next = queue[index + 1];
        if (!next) throw overflow ?? soonest ?? error;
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

  #open(name: ReadyModel): Promise<OpenModel> {
    const ctx = this.#ctx;
    const open = async () => {
      const { tool_calling, context_tokens } = await ctx.settings(modelSettings);
      const facts = await factsOf(name.id, ctx);
      const contextTokens = context_tokens ?? facts.context_tokens;
      const model = await (await providerOf(name.provider, ctx)).open(name.name, ctx, { contextTokens });
      const noTools = !model.nativeTools || tool_calling === 'structured';
      return {
        name,
        model,
        contextTokens: model.contextTokens ?? contextTokens,
        learned: { noTools, noSchemas: facts.structured_output === false, reached: false },
        generate: meteredGenerate(model, facts),
      };
    };
    const opened = this.known.opened.get(name.id) ?? open();
    this.known.opened.set(name.id, opened);
    return opened;
  }

  async #send(role: ChatRole, opened: OpenModel, request: Omit<ChatRequest, 'signal'>, hasFallback: boolean) {
    const { name, generate, learned } = opened;
    const ctx = this.#ctx;
    const { retries, [`${role}_effort` as const]: effort } = await ctx.settings(modelSettings);
    const send = (attempt: number) =>
      generate(role, { ...request, effort, signal: ctx.signal }, ctx).catch((error) => {
        // The budget refused a retry. Its last call should go to a model that is not failing.
        if (attempt > 0 && toFailure(error).code === 'budget_exhausted') this.known.unfit.add(name.id);
        throw error;
      });
    const policyAfter = async (error: ModelError) => {
      const isDown = await recordFailure(name, error, ctx);
      const { reached } = learned;
      if (!hasFallback) return { retries, reached };
      return { ...WITH_FALLBACK, retries: isDown ? 0 : Math.min(WITH_FALLBACK.retries, retries ?? Infinity), reached };
    };
    const reply = await withRetries(name.id, send, policyAfter, ctx);
    learned.reached = true;
    await recordSuccess(name, ctx);
    if (effort && !opened.model.takesEffort) await this.#tellOfNoEffort(name);
    return reply;
  }

  async #tellOfNoEffort({ id }: ReadyModel): Promise<void> {
    const told = await this.#ctx.require(toldOfEffort);
    if (!told.has(id)) this.#ctx.emit(notice(`${id} has no setting for effort, so it works as it usually does.`));
    told.add(id);
  }
}
