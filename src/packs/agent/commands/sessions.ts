import * as z from 'zod';
import { findSession, Journal, runName as sessionName } from '../../../contracts/index.ts';
import { defineCommand, produced } from '../../../kernel/index.ts';
import { oneLine } from '../../../text/clip.ts';
import { columns, formatTime, indent, plural } from '../../../text/format.ts';
import { replay } from '../fold.ts';
import { ledgerOf, renderLedger } from '../ledger.ts';
import { bestAttempt, usageOf } from '../result.ts';

const list = defineCommand({
  name: 'sessions list',
  description: "List this workspace's sessions, newest first.",
  permissions: ['read'],
  input: z.strictObject({
    all: z.boolean().default(false).describe('Include the sessions of every workspace'),
    limit: z.int().min(1).default(20).describe('The most sessions to list'),
  }),
  async run({ all, limit }, ctx) {
    const journal = await ctx.require(Journal);
    return produced({ sessions: await journal.sessions({ limit, workspace: all ? undefined : ctx.place.workspace }) });
  },
  render({ sessions }) {
    if (sessions.length === 0) return 'No sessions yet. Every run starts one, or joins the one named by --session.';
    const rows = sessions.map(({ id, updatedAt, turns, title }) => [
      id,
      formatTime(updatedAt),
      String(turns),
      oneLine(title, 60),
    ]);
    return columns([['SESSION', 'LAST TURN', 'TURNS', 'TITLE'], ...rows]);
  },
});

const show = defineCommand({
  name: 'sessions show',
  description: "Show a session's turns, and what they cost.",
  permissions: ['read'],
  input: z.strictObject({ session: sessionName.default('last') }),
  async run({ session: name }, ctx) {
    const journal = await ctx.require(Journal);
    const session = await findSession(name, ctx);
    const runs = (await journal.list({ sessionId: session.id })).toReversed();
    const journals = await Promise.all(runs.map(({ id }) => journal.read(id)));
    const turns = runs.map(({ id, startedAt, status }, index) => {
      const state = replay(journals[index] ?? []);
      return {
        runId: id,
        startedAt,
        status,
        goal: state.start.goal,
        answer: bestAttempt(state),
        usage: usageOf(state.spending),
      };
    });
    return produced({ ...session, turns, ledger: ledgerOf(journals.flat()) });
  },
  render({ id, title, turns, ledger }) {
    const shown = turns.map(({ runId, startedAt, status, goal, answer }) =>
      [`${formatTime(startedAt)} · run ${runId} · ${status}`, indent(goal, '> '), indent(answer)].join('\n').trimEnd(),
    );
    return [`Session ${id}: ${title}`, ...shown, renderLedger(ledger)].join('\n\n');
  },
  cli: { positional: ['session'] },
});

const rename = defineCommand({
  name: 'sessions rename',
  description: 'Give a session a title. Its id stays the same.',
  permissions: ['write'],
  input: z.strictObject({ session: sessionName, title: z.string().trim().min(1).max(200).describe('The new title') }),
  async run({ session, title }, ctx) {
    const { id } = await findSession(session, ctx);
    await (await ctx.require(Journal)).renameSession(id, title);
    return produced({ id, title });
  },
  render: ({ id, title }) => `Session ${id} is now titled "${title}".`,
  cli: { positional: ['session', 'title'] },
});

const remove = defineCommand({
  name: 'sessions delete',
  description: 'Delete a session and the journals of all its runs.',
  permissions: ['destroy'],
  input: z.strictObject({ session: sessionName }),
  async run({ session }, ctx) {
    const { id, turns } = await findSession(session, ctx);
    await (await ctx.require(Journal)).deleteSession(id);
    return produced({ deleted: id, turns });
  },
  render: ({ deleted, turns }) => `Deleted session ${deleted} (${plural(turns, 'turn')}).`,
  cli: { positional: ['session'] },
});

export const sessionCommands = [list, show, rename, remove];
