import {
  type Criterion,
  type RunEvent,
  type RunResult,
  showsFailure,
  TASKS_TOOL,
  type Task,
} from '../../protocol/index.ts';

// What a screen keeps showing while runs go on. Each is a fold over their events.

/** What a session has cost, and how full the model's window is. */
export class Usage {
  /** Of the latest request. */
  context: { readonly tokens: number; readonly window: number } | undefined;
  /** In dollars, by run. Null where a price is unknown. */
  readonly #costs = new Map<string, number | null>();

  /** `dollars` is the sum of the costs that are known. */
  get cost(): { dollars: number; known: 'all' | 'some' | 'none' } {
    const costs = [...this.#costs.values()].filter((cost) => cost !== null);
    const known = costs.length === this.#costs.size ? 'all' : costs.length > 0 ? 'some' : 'none';
    return { dollars: costs.reduce((sum, cost) => sum + cost, 0), known };
  }

  see(event: RunEvent): void {
    if (event.type === 'result') this.add(event);
    if (event.type !== 'step') return;
    this.context = event.context ?? this.context;
    this.#costs.set(event.runId, event.costUsd);
  }

  /** Counts a run that has stopped. */
  add({ runId, usage }: Pick<RunResult, 'runId' | 'usage'>): void {
    if (usage.inputTokens > 0) this.#costs.set(runId, usage.costUsd);
  }
}

/** A run's task list, its criteria, and the evidence that has come since its last change to a file. */
export class Checklist {
  tasks: readonly Task[] = [];
  criteria: readonly Pick<Criterion, 'text' | 'status'>[] = [];
  /** Whether each command or exercise passed, the latest last. */
  readonly evidence = new Map<string, boolean>();
  /** The inputs of calls that may yet be refused, by id. */
  readonly #proposed = new Map<string, unknown>();

  see(event: RunEvent): void {
    if (event.type === 'tool.started' && event.name === TASKS_TOOL) this.#proposed.set(event.callId, event.input);
    if (event.type === 'tool.finished' && event.name === TASKS_TOOL && event.outcome === 'produced')
      this.tasks = (this.#proposed.get(event.callId) as { tasks: Task[] } | undefined)?.tasks ?? this.tasks;
    if (event.type === 'run.started') this.criteria = [];
    if (event.type === 'criteria') this.criteria = event.criteria.map((text) => ({ text, status: 'unproven' }));
    if (event.type === 'assessed' || event.type === 'result') this.criteria = event.receipt.criteria;
    // What was seen before a change says nothing of the files as they are now.
    if (event.type === 'file.diff') {
      this.evidence.clear();
      this.criteria = this.criteria.map(({ text, status }) => ({
        text,
        status: status === 'met' ? 'unproven' : status,
      }));
    }
    if (event.type === 'tool.finished' && event.evidence) {
      const { evidence } = event;
      const name = evidence.kind === 'command' ? evidence.command : evidence.name;
      this.evidence.delete(name);
      this.evidence.set(name, !showsFailure(evidence));
    }
  }
}
