import { defineCommand, emitStored, findRun, findSession, isGoing, Journal, produced, runName } from 'heddle/pack';
import * as z from 'zod';
import { oneLine } from '../../lib/clip.ts';
import { columns, formatTime, indent } from '../../lib/format.ts';
import { lineOf, receiptRows } from '../../lib/receipt.ts';
import { describeCall, describeRevision, describeUsage } from '../../lib/run.ts';
import { renderLedger } from './ledger.ts';
import { readRun, type Step } from './run-details.ts';

export const runsList = defineCommand({
  name: 'runs list',
  description: "List this workspace's runs and their verdicts, newest first.",
  permissions: ['read'],
  surfaces: ['cli', 'http'],
  input: () =>
    z.strictObject({
      all: z.boolean().default(false).meta({ description: 'Include the runs of every workspace', cliOnly: true }),
      session: z.string().min(1).optional().meta({ description: 'Only the turns of this session', valueName: 'id' }),
      limit: z.int().min(1).default(20).describe('The most runs to list'),
    }),
  async run({ all, limit, session }, ctx) {
    const journal = await ctx.require(Journal);
    const where = session
      ? { sessionId: (await findSession(session, ctx)).id }
      : { workspace: all ? undefined : ctx.place.workspace, withoutCopies: true };
    const runs = await journal.list({ limit, workOnly: true, withVerdicts: true, ...where });
    return produced({ runs: runs.map((run) => ({ ...run, verdict: run.verdict ?? null })) });
  },
  render({ runs }) {
    if (runs.length === 0) return 'No runs yet. Start one with: heddle run "GOAL"';
    const rows = runs.map(({ id, startedAt, status, verdict, goal }) => [
      id,
      formatTime(startedAt),
      status,
      verdict ?? '',
      oneLine(goal, 60),
    ]);
    return columns([['RUN', 'STARTED', 'STATUS', 'VERDICT', 'GOAL'], ...rows]);
  },
});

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
    return produced((await readRun(run, ctx)).details);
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
      receiptRows(run.receipt, { isFull: true }).map(lineOf).join('\n'),
      renderLedger(run.ledger),
    ]
      .filter(Boolean)
      .join('\n\n');
  },
  cli: { positional: ['run'] },
});

export const runsEvents = defineCommand({
  name: 'runs events',
  description: "Show a run's stored events again, or follow them from any terminal.",
  permissions: ['read'],
  surfaces: ['cli', 'http'],
  input: () =>
    z.strictObject({
      run: runName.default('last'),
      after: z.int().min(0).default(0).describe('Only the events whose seq is above this'),
      follow: z.boolean().default(false).describe('Go on until the run stops'),
    }),
  run: async ({ run, ...range }, ctx) =>
    produced(await emitStored(await findRun(run, ctx, { orChild: true }), range, ctx)),
  render: ({ runId, status }) => `Run ${runId}: ${status}.`,
  cli: { positional: ['run'], events: true },
});
