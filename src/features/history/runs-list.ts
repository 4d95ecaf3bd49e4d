import { defineCommand, findSession, Journal, produced } from 'heddle/pack';
import * as z from 'zod';
import { oneLine } from '../../lib/clip.ts';
import { columns, formatTime } from '../../lib/format.ts';

export const runsList = defineCommand({
  name: 'runs list',
  description: "List this workspace's runs, newest first.",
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
      : { workspace: all ? undefined : ctx.place.workspace };
    return produced({ runs: await journal.list({ limit, workOnly: true, ...where }) });
  },
  render({ runs }) {
    if (runs.length === 0) return 'No runs yet. Start one with: heddle run "GOAL"';
    const rows = runs.map(({ id, startedAt, status, goal }) => [id, formatTime(startedAt), status, oneLine(goal, 60)]);
    return columns([['RUN', 'STARTED', 'STATUS', 'GOAL'], ...rows]);
  },
});
