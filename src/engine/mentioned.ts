import { type Context, frontEndOf } from '../kernel/index.ts';
import type { JournalEvent } from '../protocol/index.ts';

/** What a person says during a run, to steer it or to answer it, with the files that it names. */
export async function withMentioned(event: JournalEvent, runId: string, ctx: Context): Promise<JournalEvent> {
  if (event.type !== 'steered' && event.type !== 'tool.finished') return event;
  const words = event.type === 'steered' ? event.text : event.observation;
  if (!frontEndOf(ctx).inbox?.mentions?.(words).length) return event;
  const { keepAttachments, loadAttachments } = await import('./attachments.ts');
  const loaded = await loadAttachments([], words, ctx);
  if (event.type === 'steered')
    return { ...event, ...keepAttachments(loaded, runId, ctx), attached: loaded.text || undefined };
  // All of an answer's text counts as the user's own words, so only pictures go with it.
  return {
    ...event,
    ...keepAttachments({ ...loaded, files: loaded.files.filter((file) => file.picture) }, runId, ctx),
  };
}
