import {
  defineCommand,
  findSession,
  Journal,
  nothing,
  type PastMessage,
  produced,
  replay,
  runName as sessionName,
  summaryOf,
  totalOf,
} from 'heddle/pack';
import * as z from 'zod';
import { oneLine } from '../../lib/clip.ts';
import { columns, formatTime, indent, plural } from '../../lib/format.ts';
import { ledgerOf, paidHere, renderLedger } from './ledger.ts';

export const sessionsList = defineCommand({
  name: 'sessions list',
  description: "List this workspace's sessions, newest first.",
  permissions: ['read'],
  input: () =>
    z.strictObject({
      all: z.boolean().default(false).describe('Include the sessions of every workspace'),
      limit: z.int().min(1).default(20).describe('The most sessions to list'),
    }),
  async run({ all, limit }, ctx) {
    const journal = await ctx.require(Journal);
    const sessions = [];
    for (const session of await journal.sessions({ limit, workspace: all ? undefined : ctx.place.workspace })) {
      const [last] = await journal.list({ sessionId: session.id, limit: 1 });
      sessions.push({ ...session, lastRunId: last?.id, status: last?.status });
    }
    return produced({ sessions });
  },
  render({ sessions }) {
    if (sessions.length === 0) return 'No sessions yet. Every run starts one, or joins the one named by --session.';
    const rows = sessions.map(({ id, updatedAt, turns, status = '', title }) => [
      id,
      formatTime(updatedAt),
      String(turns),
      status,
      oneLine(title, 60),
    ]);
    return columns([['SESSION', 'LAST TURN', 'TURNS', 'STATUS', 'TITLE'], ...rows]);
  },
});

const MAX_SHOWN = 10;

function renderTranscript(messages: readonly PastMessage[]): string {
  const lines = messages.slice(-MAX_SHOWN).map(({ role, speaker = role, text }) => `${speaker}: ${oneLine(text, 200)}`);
  const hidden = messages.length - lines.length;
  return indent(
    [...(hidden > 0 ? [`(${plural(hidden, 'earlier message')}; --json has them all)`] : []), ...lines].join('\n'),
  );
}

export const sessionsShow = defineCommand({
  name: 'sessions show',
  description: "Show a session's turns, and what they cost.",
  permissions: ['read'],
  input: () => z.strictObject({ session: sessionName.default('last') }),
  async run({ session: name }, ctx) {
    const journal = await ctx.require(Journal);
    const session = await findSession(name, ctx);
    const runs = (await journal.list({ sessionId: session.id })).toReversed();
    const journals = await Promise.all(runs.map(({ id }) => journal.read(id)));
    const turns = runs.map(({ id, startedAt, status, transcript }, index) => {
      const state = replay(journals[index] ?? []);
      const { answer, usage } = summaryOf(state);
      const { inherited } = state.start;
      const paid = paidHere(journals[index] ?? []).flatMap(({ event }) =>
        event.type === 'model.finished' ? event : [],
      );
      return {
        runId: id,
        startedAt,
        status,
        goal: state.start.goal,
        answer,
        usage: inherited ? { ...usage, ...totalOf(paid), modelCalls: paid.length } : usage,
        ...(inherited && { inheritedFrom: inherited.runId }),
        ...(transcript && { messages: state.start.history ?? [] }),
      };
    });
    return produced({ ...session, turns, ledger: ledgerOf(journals.flatMap(paidHere)) });
  },
  render({ id, title, turns, ledger }) {
    const shown = turns.map(({ runId, startedAt, status, goal, answer, messages }) =>
      messages
        ? `${formatTime(startedAt)} · imported transcript · ${plural(messages.length, 'message')}\n${renderTranscript(messages)}`
        : [`${formatTime(startedAt)} · run ${runId} · ${status}`, indent(goal, '> '), indent(answer)]
            .join('\n')
            .trimEnd(),
    );
    return [`Session ${id}: ${title}`, ...shown, renderLedger(ledger)].filter(Boolean).join('\n\n');
  },
  cli: { positional: ['session'] },
});

export const sessionsRename = defineCommand({
  name: 'sessions rename',
  description: 'Give a session a title. Its id stays the same.',
  permissions: ['write'],
  input: () =>
    z.strictObject({ session: sessionName, title: z.string().trim().min(1).max(200).describe('The new title') }),
  async run({ session, title }, ctx) {
    const { id } = await findSession(session, ctx);
    await (await ctx.require(Journal)).renameSession(id, title);
    return produced({ id, title });
  },
  render: ({ id, title }) => `Session ${id} is now titled "${title}".`,
  cli: { positional: ['session', 'title'] },
});

export const sessionsCost = defineCommand({
  name: 'sessions cost',
  description: "Show a session's tokens and cost, by model and role.",
  permissions: ['read'],
  input: () => z.strictObject({ session: sessionName.default('last') }),
  async run({ session }, ctx) {
    const journal = await ctx.require(Journal);
    const runs = await journal.list({ sessionId: (await findSession(session, ctx)).id });
    const ledger = ledgerOf((await Promise.all(runs.map(({ id }) => journal.read(id)))).flatMap(paidHere));
    return ledger.length > 0 ? produced({ ledger }) : nothing('This session has made no request.');
  },
  render: ({ ledger }) => renderLedger(ledger),
  cli: { positional: ['session'] },
});
