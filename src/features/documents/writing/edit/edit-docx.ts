import { readFile, stat } from 'node:fs/promises';
import { type Context, HeddleError, runOf, Workspace } from 'heddle/pack';
import { formatBytes } from '../../../../lib/format.ts';
import { hasMarker } from '../../../../lib/secrets/marker.ts';
import { sourcesOf } from '../../cite/run-sources.ts';
import { markersIn, toFootnotes } from '../report/footnotes.ts';
import { DOUBT, removeMarks } from '../report/formats.ts';
import { nameOf, SOURCES_HEADING } from '../report/notes.ts';
import { recordOf } from '../report/record.ts';
import { checkSaved, saveFile } from '../report/save-report.ts';
import { addSources, type Edit, replacePassage } from './replace.ts';
import { MAX_WORD_BYTES, WordFile } from './word-file.ts';

export interface EditedDocx {
  readonly path: string;
  readonly replacements: number;
  readonly notes: readonly string[];
}

const formatsIn = (text: string) => text.match(/\*\*|[\^_]\(|\]\(http/g)?.length ?? 0;

/** Makes all of the edits, or none. */
export async function editDocx(path: string, edits: readonly Edit[], ctx: Context): Promise<EditedDocx> {
  const workspace = await ctx.require(Workspace);
  const real = workspace.resolve(path, 'write');
  const shown = workspace.display(real);
  const stats = await stat(real).catch(() => undefined);
  if (!stats?.isFile()) throw new HeddleError('not_found', `There is no file ${shown}. write_docx creates one.`);
  if (stats.size > MAX_WORD_BYTES)
    throw new HeddleError('too_large', `${shown} is over the limit of ${formatBytes(MAX_WORD_BYTES)}.`);
  const file = new WordFile(await readFile(real), shown);

  const run = runOf(ctx);
  const record = await recordOf(ctx, shown);
  const sources = run && edits.some((edit) => markersIn(edit.new).length > 0) ? await sourcesOf(run) : undefined;
  // The check that follows puts back those of its marks that are still deserved.
  const unmarked = (text: string) => (record ? text.replace(DOUBT, '') : text);
  if (record) removeMarks(file);
  const failed: string[] = [];
  let [replacements, isCited] = [0, false];
  for (const [i, edit] of edits.entries()) {
    try {
      if (hasMarker(edit.new) && !hasMarker(edit.old))
        throw new HeddleError('invalid_input', '"new" has the marker of a hidden value, which cannot be written.');
      const added = sources && toFootnotes(unmarked(edit.new), sources, 'new');
      const change = { ...edit, old: unmarked(edit.old), new: added?.text ?? unmarked(edit.new) };
      replacements += replacePassage(file, change, added?.notes ?? new Map());
      addSources(
        file,
        SOURCES_HEADING,
        new Map(added?.cited.filter((it) => !it.computed).map((it) => [it.source, `${nameOf(it)}.`])),
      );
      failed.push(...(added?.problems ?? []));
      isCited ||= failed.length > 0 || (added?.cited.length ?? 0) > 0;
    } catch (error) {
      if (edits.length === 1 || !(error instanceof HeddleError)) throw error;
      throw new HeddleError(error.code, `Edit ${i + 1} of ${edits.length} failed, so none was made. ${error.message}`);
    }
  }
  await saveFile({ real, shown }, file.pack(), ctx);

  const isWhole = record?.isWhole ?? false;
  const notes = [
    edits.some((edit) => formatsIn(edit.new) > formatsIn(edit.old)) &&
      'New text is formatted as the text around it: bold or raised text and links were not added.',
    run && (record || isCited) && (await checkSaved({ real, shown }, { isWhole, failed }, run, ctx)),
  ];
  return { path: shown, replacements, notes: notes.flatMap((note) => note || []) };
}
