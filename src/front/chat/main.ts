import { Screen } from '../cli/screen.ts';
import { Conversation } from '../conversation/conversation.ts';
import { begin, isMessage, submit } from '../conversation/submit.ts';
import type { Start } from '../program.ts';
import { Lines } from './lines.ts';
import { PlainView } from './view.ts';

/** A conversation in plain lines. From a pipe, it gives the exit code of the last thing that it did. */
export async function chat(start: Start): Promise<number> {
  using lines = new Lines();
  const view = new PlainView(new Screen({ plain: true }), lines, start.shared.quiet === true);
  await using conversation = new Conversation(start, view);
  const leaving = new AbortController();
  const leave = () => {
    leaving.abort();
    conversation.interrupt();
  };
  process.on('SIGINT', () => (conversation.isBusy && view.isAttended ? conversation.interrupt() : leave()));
  for (const name of ['SIGTERM', 'SIGHUP']) process.on(name, leave);
  for (const stream of [process.stdout, process.stderr]) stream.on('error', leave);
  // A pipe's lines are all there at once, and each is meant to wait its turn.
  lines.divert = (line) =>
    view.isAttended && conversation.isBusy && line !== '' && isMessage(line) && conversation.queued.push(line) > 0;

  if (view.isAttended) view.say('Heddle. /help lists the commands, and Ctrl-D leaves.');
  await begin(start, conversation);
  if (conversation.exitCode && !view.isAttended) return conversation.exitCode;
  while (!conversation.hasLeft && !leaving.signal.aborted) {
    const unsent = conversation.queued.splice(0).join('\n\n');
    if (unsent && conversation.exitCode === 0) {
      await submit(unsent, conversation);
      continue;
    }
    if (unsent) view.say(`Not sent: ${unsent}`);
    const line = await lines.message(view.isAttended, leaving.signal).catch((error) => {
      if (!leaving.signal.aborted) throw error;
    });
    if (line === undefined) break;
    if (!line) continue;
    await submit(line, conversation);
  }
  if (conversation.session && view.isAttended) view.say(`To go on: heddle chat --resume ${conversation.session}`);
  return leaving.signal.aborted ? 130 : view.isAttended ? 0 : conversation.exitCode;
}
