import { lstatSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Context, HeddleError, secretsFrom } from 'heddle/pack';
import { toLineFeeds } from '../../../../lib/line-ends.ts';
import { expandHome } from '../../../../lib/paths.ts';
import { asSpelledOnDisk } from '../../../../lib/spelling.ts';
import { locate, type WorkspaceFile } from '../../tool.ts';
import { Draft, inPart, vetPart } from '../draft.ts';
import { editFile } from '../edit-file.ts';
import { Masked, toMarkers } from '../masked-text.ts';
import type { SideEffects } from '../save.ts';
import { statIfPresent } from '../text-file.ts';
import { changeFor, writeFile } from '../write-file.ts';
import type { Operation } from './parse.ts';
import { placeHunks } from './place-hunks.ts';

export interface PatchedFile extends SideEffects {
  readonly action: Operation['action'];
  readonly path: string;
  readonly movedFrom?: string;
}

/** A path is judged by where it leads, so removing a link would remove its target. */
function refuseLink(path: string, { place }: Context): void {
  const named = asSpelledOnDisk(resolve(place.workspace ?? '', expandHome(path)));
  if (lstatSync(named, { throwIfNoEntry: false })?.isSymbolicLink())
    throw new HeddleError('not_a_file', `${path} is a symbolic link. Move or remove it with the shell.`);
}

async function write(draft: Draft, file: WorkspaceFile, content: string | undefined, ctx: Context): Promise<void> {
  await vetPart('apply_patch', writeFile, { path: file.shown, content: content ?? '' }, ctx);
  const old = content === undefined || draft.exists(file) ? await draft.load(file) : undefined;
  const change = await changeFor(ctx, file, content ?? '', { old, isDrafted: Boolean(draft.changeOf(file)) });
  draft.set(content === undefined ? { ...change, after: undefined } : change);
}

async function update(draft: Draft, file: WorkspaceFile, { hunks }: Operation, ctx: Context): Promise<void> {
  async function editsFor(text: string) {
    const masked = new Masked(text, await secretsFrom(ctx), file);
    const visible = toLineFeeds(masked.hasSecrets ? toMarkers(masked.text) : text);
    const edits = placeHunks(hunks, visible, file.shown);
    const joined = (side: 'old' | 'new') => edits.reduce((below, edit) => edit[side] + below, '');
    await vetPart('apply_patch', editFile, { path: file.shown, old: joined('old'), new: joined('new') }, ctx);
    return edits;
  }
  const loaded = await draft.load(file);
  if (await draft.editCells(loaded, editsFor)) return;
  for (const edit of await editsFor(loaded.text)) await draft.edit(file, edit);
}

async function move(draft: Draft, from: WorkspaceFile, to: WorkspaceFile, ctx: Context): Promise<void> {
  if (draft.exists(to))
    throw new HeddleError('invalid_input', `${to.shown} exists. To replace it, delete it earlier in the patch.`);
  const { bytes, encoding, text } = await draft.load(from);
  await vetPart('apply_patch', writeFile, { path: from.shown, content: '' }, ctx);
  await vetPart(
    'apply_patch',
    writeFile,
    { path: to.shown, content: (await secretsFrom(ctx))?.hide(text, from.real) ?? text },
    ctx,
  );
  const { editedFrom = text, dropped, mode = statIfPresent(from.real)?.mode } = draft.changeOf(from) ?? {};
  draft.set({ ...to, after: bytes, encoding, editedFrom, dropped, mode });
  draft.set({ ...from, before: bytes, encoding });
}

/** Makes all of a patch's operations or none, and gives those that changed a file. */
export async function applyOperations(operations: readonly Operation[], ctx: Context) {
  const draft = new Draft(ctx);
  const files = new Map<string, PatchedFile>();
  for (const operation of operations) {
    const { action, path, moveTo, hunks } = operation;
    await inPart(`The patch for ${path}`, async () => {
      const file = await locate(ctx, path, 'write');
      const target = moveTo ? await locate(ctx, moveTo, 'write') : file;
      const isMoved = target.real !== file.real;
      if (isMoved || action === 'delete') refuseLink(path, ctx);
      const added = hunks.flatMap(({ lines }) => lines.map(({ text }) => `${text}\n`)).join('');
      if (action === 'update') await update(draft, file, operation, ctx);
      else await write(draft, file, action === 'add' ? added : undefined, ctx);
      if (isMoved) await move(draft, file, target, ctx);
      files.set(target.real, { action, path: target.shown, ...(isMoved && { movedFrom: file.shown }) });
    });
  }
  const { effects, ...found } = await draft.save();
  return {
    files: [...files].flatMap(([real, file]) => (effects.has(real) ? { ...file, ...effects.get(real) } : [])),
    ...found,
  };
}
