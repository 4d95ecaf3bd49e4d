import { type Run, textOf, toFailure, warning } from 'heddle/pack';
import { actionsOf, isOwnWork } from './call-history.ts';
import { isByProduct } from './classify-files.ts';
import { writeCriteria } from './criteria.ts';
import { userPictures } from './looks/references.ts';

/** The goal, and all that the user has said or answered since. */
export const userWords = ({ state }: Run): string[] =>
  state.messages.flatMap(({ role, parts, note, results = [] }) =>
    role === 'user'
      ? note
        ? []
        : textOf(parts)
      : results.flatMap((result) => (result?.byUser && !result.failed ? result.text : [])),
  );

/** Has a run's criteria written beside its work, and written again when the user says more. */
export class Planner implements AsyncDisposable {
  #latest: { readonly heard: number; readonly written: Promise<void>; readonly stop: AbortController } | undefined;
  #filesSeen = 0;

  /** Starts writing, without waiting, once the run has work of its own. A question never comes to that. */
  async keepUp(run: Run): Promise<void> {
    const { files, plan } = run.state;
    if (!plan && !this.#latest && this.#filesSeen !== files.length) {
      this.#filesSeen = files.length;
      if ((await actionsOf(run)).some((action) => isOwnWork(action) && !action.files.every(isByProduct)))
        void this.update(run);
    } else if (plan || this.#latest) void this.update(run);
  }

  /** Settles once the run's plan is for all that the user has said, or has failed. It never rejects. */
  update(run: Run): Promise<void> {
    const heard = userWords(run).length;
    const { plan } = run.state;
    if (plan && !plan.failed && (plan.heard ?? 1) === heard) return Promise.resolve();
    if (this.#latest?.heard !== heard) {
      this.#latest?.stop.abort();
      const stop = new AbortController();
      this.#latest = { heard, stop, written: this.#write(run, stop.signal) };
    }
    return this.#latest.written;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#latest?.stop.abort();
    await this.#latest?.written;
  }

  async #write(run: Run, signal: AbortSignal): Promise<void> {
    const [ctx, words] = [run.ctx.with({ signal }), userWords(run)];
    try {
      const earlier = (await run.earlier()).flatMap(({ role, parts }) =>
        role !== 'tool' && textOf(parts).trim() ? { role, text: textOf(parts) } : [],
      );
      const pictures = (await userPictures(run.state.start, ctx)).map(({ name }) => name);
      const { criteria, intent, corrects, looks } = await writeCriteria(words, earlier, ctx, pictures);
      const plan = {
        intent,
        heard: words.length,
        corrects: corrects || undefined,
        looks: looks.length > 0 ? looks : undefined,
      };
      if (!signal.aborted) run.record({ type: 'planned', criteria: intent === 'errand' ? [] : criteria, ...plan });
      // The agent's next request may be a long one, and a crash during it should not lose these.
      await run.flush().catch(() => {});
    } catch (error) {
      if (ctx.signal.aborted) return;
      ctx.emit(warning(`No criteria could be written, so this run will not be judged. ${toFailure(error).reason}`));
      run.record({ type: 'planned', criteria: [], failed: true });
    }
  }
}
