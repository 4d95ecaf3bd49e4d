import { type Context, type Ending, HeddleError, type Message, type Run, toFailure } from 'heddle/pack';

/** A run, as a workflow sees it. */
export interface WorkflowJob {
  readonly goal: string;
  readonly criteria: readonly string[];
  /** The conversation before this turn. */
  readonly earlier: readonly Message[];
  /** Gives what `work` gave under this key before, in this run. Otherwise it does the work, and stores its JSON. */
  once<T>(key: string, work: () => Promise<T>): Promise<T>;
  /** Makes a tool call as a step of the run: gated, stored, and open to undo. It gives what a model would be told. */
  call(name: string, input: object): Promise<{ readonly failed: boolean; readonly text: string }>;
}

function jobOf(run: Run, earlier: readonly Message[]): WorkflowJob {
  let calling: Promise<unknown> = Promise.resolve();
  return {
    goal: run.state.start.goal,
    criteria: run.state.plan?.criteria ?? [],
    earlier,
    async once(key, work) {
      if (!Object.hasOwn(run.state.kept, key)) {
        run.record({ type: 'kept', key, json: JSON.stringify([await work()]) });
        await run.flush();
      }
      return JSON.parse(run.state.kept[key] ?? '[]')[0];
    },
    call(tool, input) {
      const result = calling.then(async () => {
        const result = await run.call(tool, input);
        // An outage or a spent budget is no result to keep. The call is made again after a resume.
        if (result.failed && run.state.fault) throw new HeddleError('unavailable', run.state.fault);
        if (result.failed && !run.budget.mayRequest) throw new HeddleError('budget_exhausted', result.text);
        return result;
      });
      calling = result.catch(() => {});
      return result;
    },
  };
}

/**
 * Lets code drive a run to its answer, which is then verified as any other is. A resume runs `work` again from the top,
 * so whatever costs money or has an effect belongs inside `once`.
 */
export async function runJob(
  run: Run,
  work: (job: WorkflowJob, ctx: Context) => Promise<string>,
): Promise<Ending | undefined> {
  try {
    run.answer((await work(jobOf(run, await run.earlier()), run.ctx)).trim() || 'Done.');
    return undefined;
  } catch (error) {
    const { code, reason: message } = toFailure(error);
    if (run.ctx.signal.aborted || (code !== 'budget_exhausted' && code !== 'no_decision')) throw error;
    const { spent, nearlySpent, money } = run.budget;
    const limit = code === 'budget_exhausted' ? (spent ?? nearlySpent ?? money?.cause) : undefined;
    return { stop: code, cause: limit ?? { code, message } };
  }
}
