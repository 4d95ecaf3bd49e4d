import { canRun, defineCommand, explainHeld, failed, produced } from 'heddle/pack';
import * as z from 'zod';
import { offerDisplay } from './hints.ts';
import { jobs, outputRoom, takeUnread, waitOn } from './jobs.ts';

export const job = defineCommand({
  name: 'job',
  description: "Read a shell job's new output, or stop it.",
  // Stopping a process that the run started changes nothing that must be taken back.
  permissions: ['read'],
  surfaces: ['model'],
  available: (ctx) => canRun(ctx, 'shell'),
  input: () =>
    z.strictObject({
      id: z.int(),
      offset: z.int().min(0).optional().describe('Read from this byte'),
      waitSeconds: z.number().min(0).max(3600).optional().describe('Wait for it to end'),
      stop: z.boolean().optional(),
    }),
  async run({ id, offset, waitSeconds, stop }, ctx) {
    const found = (await ctx.require(jobs)).get(id);
    const { output, process } = found;
    if (stop) await process.kill();
    if (stop || waitSeconds) await waitOn(found, process.exited, stop ? 1 : (waitSeconds ?? 0), ctx);
    const status = found.exitCode === undefined ? 'is running' : `ended with exit code ${found.exitCode}`;
    if (offset === undefined) {
      const unread = takeUnread(found, ctx);
      const offer =
        found.connections.takeProblems() ??
        (await (found.exitCode ? offerDisplay(unread, found.reach, ctx) : undefined)) ??
        (await explainHeld('', unread, found.reach, ctx));
      return produced(`${unread}\n[Job ${id} ${status}.]${offer ? `\n[${offer}]` : ''}`.trimStart());
    }
    if (offset > output.length) return failed('invalid_input', `Job ${id} has written only ${output.length} bytes.`);
    const { text, next } = output.page(offset, outputRoom(ctx));
    return produced(
      `${text}\n[Job ${id} ${status}.${next < output.length ? ` Continue with offset ${next}, of ${output.length}.` : ''}]`,
    );
  },
});
