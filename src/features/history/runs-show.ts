import {
  type CallPart,
  callsOf,
  childrenOf,
  type Decision,
  defineCommand,
  emitStored,
  findRun,
  HeddleError,
  inputOf,
  isGoing,
  Journal,
  type JournalEntry,
  type Outcome,
  produced,
  readHistory,
  replay,
  runName,
  summaryOf,
  textOf,
} from 'heddle/pack';
import * as z from 'zod';
import { oneLine } from '../../lib/clip.ts';
import { columns, formatTime, indent } from '../../lib/format.ts';
import { receiptLines } from '../../lib/receipt.ts';
import { describeCall, describeRevision, describeUsage } from '../../lib/run.ts';
import { ledgerOf, renderLedger } from './ledger.ts';

/** One that never finished has a null outcome and observation. */
interface ShownCall {
  readonly name: string;
  readonly input: unknown;
  readonly outcome: Outcome['kind'] | null;
  readonly observation: string | null;
  /** The calls of the child that it started. */
  delegated?: ShownCall[];
}

const unfinished = (call: CallPart): ShownCall => ({
  name: call.name,
  input: inputOf(call),
  outcome: null,
  observation: null,
});

interface Step extends Pick<Decision, 'model' | 'tier'> {
  readonly step: number;
  readonly reasoning: string;
  readonly text: string;
  readonly calls: ShownCall[];
  /** What Heddle told the model after this step. */
  readonly notes: string[];
}

function stepsOf(entries: readonly JournalEntry[]) {
  const steps: Step[] = [];
  const childCalls = new Map<number, ShownCall[]>();
  const state = replay(entries, (event, { steps: step, calls }) => {
    if (event.type === 'decided') {
      const { model, tier, parts } = event;
      const open = calls.map(unfinished);
      steps.push({
        step,
        model,
        tier,
        reasoning: textOf(parts, 'reasoning'),
        text: textOf(parts),
        calls: open,
        notes: [],
      });
    } else if (event.type === 'tool.finished') {
      Object.assign(steps.at(-1)?.calls[event.index] ?? {}, { outcome: event.outcome, observation: event.observation });
    } else if (event.type === 'delegated') {
      const { index, event: inner } = event;
      const call = steps.at(-1)?.calls[index];
      if (call && inner.type === 'decided') {
        childCalls.set(index, callsOf(inner.parts).map(unfinished));
        call.delegated = [...(call.delegated ?? []), ...(childCalls.get(index) ?? [])];
      } else if (inner.type === 'tool.finished') {
        Object.assign(childCalls.get(index)?.[inner.index] ?? {}, {
          outcome: inner.outcome,
          observation: inner.observation,
        });
      }
    } else if (event.type === 'steered') {
      steps.at(-1)?.notes.push(`The user said: ${event.text}`);
    } else if (event.type === 'noted') {
      steps.at(-1)?.notes.push(event.text);
    } else if (event.type === 'reviewed' && event.objection) {
      steps.at(-1)?.notes.push(event.objection);
    }
  });
  return { steps, state };
}

const workersOf = (entries: readonly JournalEntry[]) =>
  entries.flatMap(({ event }) =>
    event.type === 'run.resumed' && event.taken
      ? { name: event.taken.worker, withheld: event.taken.withheld ?? [] }
      : [],
  );

function renderStep({ step, tier, reasoning, text, calls, notes }: Step): string {
  const lines = [
    reasoning && `thinking: ${oneLine(reasoning, 100)}`,
    text && oneLine(text, 110),
    ...calls.map(
      ({ name, input, observation, delegated = [] }) =>
        `${describeCall(name, input)}${delegated.map((call) => `\n    ${describeCall(call.name, call.input)}`).join('')}\n  → ${oneLine(observation ?? '(did not finish)', 100)}`,
    ),
    ...notes.map((note) => `note to the model: ${oneLine(note, 90)}`),
  ].filter(Boolean);
  return `Step ${step}${tier === 'native' ? '' : ` (${tier} JSON)`}\n${indent(lines.join('\n') || '(an empty reply)')}`;
}

export const runsShow = defineCommand({
  name: 'runs show',
  description: 'Show what a run did, step by step. With --json, nothing is shortened.',
  permissions: ['read'],
  surfaces: ['cli', 'http'],
  input: () =>
    z.strictObject({
      run: runName.default('last'),
      follow: z.boolean().optional().meta({ description: 'Watch it until it stops, and then show it', cliOnly: true }),
    }),
  async run({ run: name, follow }, ctx) {
    let run = await findRun(name, ctx, { orChild: true });
    if (follow && isGoing(run.status)) {
      await emitStored(run, {}, ctx);
      run = await findRun(run.id, ctx, { orChild: true });
    }
    if (run.transcript) {
      const advice = `See it with: heddle sessions show ${run.sessionId}`;
      throw new HeddleError('invalid_input', `Run ${run.id} only holds an imported transcript. ${advice}`);
    }
    const journal = await ctx.require(Journal);
    const [entries, children] = [await readHistory(journal, run.id), await childrenOf(journal, run.id)];
    const { steps, state } = stepsOf(entries);
    const { start, terms } = state;
    return produced({
      ...run,
      ...(start.queued && { revision: start.queued.revision ?? null, workers: workersOf(entries) }),
      goal: start.goal,
      model: terms.model,
      limits: terms.limits,
      ...summaryOf(state),
      ledger: ledgerOf(entries),
      seconds: (entries.at(-1)?.clock ?? 0) / 1000,
      steps,
      ...(start.parent && { parent: start.parent }),
      ...(children.length > 0 && { children: children.map(({ id, goal, status }) => ({ id, goal, status })) }),
    });
  },
  render(run) {
    const facts = [
      ['Run', run.id],
      ['Session', run.sessionId],
      ['Parent', run.parent ? `${run.parent.runId}, step ${run.parent.step}` : ''],
      ['Children', run.children?.map(({ id }) => id).join(', ') ?? ''],
      ['Goal', oneLine(run.goal, 300)],
      ['Started', formatTime(run.startedAt)],
      [run.workers ? 'Queued in' : 'Workspace', run.workspace ?? 'none'],
      ['Commit', run.revision ? describeRevision(run.revision) : ''],
      ['Workers', [...new Set(run.workers?.map(({ name }) => name))].join(', ')],
      ['Not allowed', run.workers?.at(-1)?.withheld.join(', ') ?? ''],
      ['Origin', run.importedSeq ? 'Imported. What it says of itself was not checked here.' : ''],
      ['Model', run.model],
      ['Status', `${run.status}, ${run.verdict}. ${run.receipt.reason}`],
      ['Cause', run.cause?.message ?? ''],
      ['Changed', run.files.join(', ')],
      ['Used', `${describeUsage(run.usage)}, ${run.seconds.toFixed(1)} s`],
    ];
    const answer = run.answer && `${run.status === 'answered' ? 'Answer' : 'Best attempt'}\n${indent(run.answer)}`;
    return [
      columns(facts.filter(([, value]) => value)),
      ...run.steps.map(renderStep),
      answer,
      receiptLines(run.receipt).join('\n'),
      renderLedger(run.ledger),
    ]
      .filter(Boolean)
      .join('\n\n');
  },
  cli: { positional: ['run'] },
});
