import { type Context, defineCommand, isRemote, produced, runName } from 'heddle/pack';
import * as z from 'zod';

const STDOUT = '-';

/** A server's client gets the page itself, and has no file written. */
const isReturned = (out: string | undefined, ctx: Context) => out === STDOUT || isRemote(ctx.caller);

type Report = { runId: string; file: string } | { runId: string; html: string };

export const runsReport = defineCommand({
  name: 'runs report',
  description: "Write a run's receipt, timeline and diff as one self-contained HTML page.",
  permissions: ['read'],
  async permissionsFor({ out }, ctx) {
    if (isReturned(out, ctx)) return [];
    const file = out && (await import('./file.ts')).wouldReplace(out, ctx);
    if (!file) return ['write'];
    const why = `${file} is not an earlier report, and would be replaced.`;
    return { permissions: ['write', 'overwrite'], ask: ['overwrite'], why };
  },
  surfaces: ['cli', 'http'],
  input: () =>
    z.strictObject({
      run: runName.default('last'),
      out: z.string().min(1).optional().meta({
        description: 'Where to write the page, or "-" to print it. By default it goes under HEDDLE_HOME',
        valueName: 'file',
        cliOnly: true,
      }),
    }),
  async run({ run: name, out }, ctx) {
    const { gather } = await import('./gather.ts');
    const { page } = await import('./page.ts');
    const facts = await gather(name, ctx);
    const [runId, html] = [facts.run.id, page(facts)];
    if (isReturned(out, ctx)) return produced<Report>({ runId, html });
    return produced<Report>({ runId, file: (await import('./file.ts')).save({ runId, html, out }, ctx) });
  },
  render: (report) => ('html' in report ? report.html : report.file),
  cli: { positional: ['run'] },
});
