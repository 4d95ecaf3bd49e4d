// Where a finished document goes.
import { lstatSync, statSync } from 'node:fs';
import { posix, resolve } from 'node:path';
import { isTable, textOf } from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { expandHome } from '../../../lib/paths.ts';
import { ownWords } from '../../../lib/piped.ts';
import type { WritingJob } from './job.ts';
import type { Outline } from './outline.ts';

const WRITABLE = /^(\.(docx|md|markdown|mdx|txt))?$/i;
const MAX_NAME_LENGTH = 60;

/** The path as the user wrote it, if they did. A model's word alone never picks a file to replace. */
function asNamed(path: string, { goal, earlier }: WritingJob): string | undefined {
  const said = [goal, ...earlier.flatMap((message) => (message.role === 'user' ? textOf(message.parts) : []))]
    .map(ownWords)
    .join('\n');
  const literal = path.replace(/^\.\/|\/$/g, '').replace(/[^\w\P{ASCII}]/gu, (c) => `\\${c}`);
  if (!literal) return undefined;
  return new RegExp(String.raw`(?<![\w./~-])(?:[\w./~-]*/)?${literal}/?(?![\w/-]|\.\w)`).exec(said)?.[0];
}

function nameFrom(title: string): string {
  const words = title
    .toLowerCase()
    .replace(/['’]/g, '')
    .match(/[\p{L}\p{N}\p{M}]+/gu) ?? ['document'];
  return [...words.join('-')].slice(0, MAX_NAME_LENGTH).join('').replace(/-$/, '');
}

interface Destination {
  readonly path: string;
  readonly replaces: boolean;
  readonly note?: string;
}

/** The file that the user named, or else a name that nothing has yet. There is none if no file was asked for. */
function destinationOf(outline: Outline, job: WritingJob, workspace: string): Destination | null {
  const at = (path: string) => resolve(workspace, expandHome(path));
  const taken = (path: string) => lstatSync(at(path), { throwIfNoEntry: false }) !== undefined;
  const unused = (stem: string, extension = outline.format === 'docx' ? '.docx' : '.md') => {
    let path = stem + extension;
    for (let n = 2; taken(path); n++) path = `${stem}-${n}${extension}`;
    return { path, replaces: false };
  };

  // A small model may leave the path out of its call, so the outline's reading of the request stands in.
  const usersOwn = asNamed(job.request.path || outline.path, job);
  const named = usersOwn ?? job.request.path;
  if (!named) return outline.format === 'docx' ? unused(nameFrom(outline.title)) : null;
  if (named.endsWith('/') || statSync(at(named), { throwIfNoEntry: false })?.isDirectory())
    return unused(posix.join(named, nameFrom(outline.title)));
  const { ext, name } = posix.parse(named);
  if (!WRITABLE.test(ext))
    return {
      ...unused(named.slice(0, -ext.length)),
      note: `${named} was not written: the formats are Markdown and DOCX.`,
    };
  // A bare word, unlike README, may be in the request without naming a file.
  if (!ext && (outline.format === 'docx' || !/^[A-Z_]+$/.test(name))) return unused(named);
  if (!usersOwn) return unused(named.slice(0, named.length - ext.length), ext);
  return { path: named, replaces: taken(named) };
}

export type Saved = Partial<Destination> & { readonly remarks?: readonly string[] };

/** Gives no path if the document was not saved. */
export async function save(job: WritingJob, outline: Outline, content: string): Promise<Saved> {
  const { ctx } = job;
  const { workspace } = ctx.place;
  if (workspace === null) return {};
  const unsaved = (reason: string) => ({ note: `It could not be saved. ${reason}` });
  // Stored first, so that a resume writes the same file, and not a second one beside it.
  const destination = await job.once('destination', (): Saved => {
    try {
      return destinationOf(outline, job, workspace) ?? {};
    } catch (error) {
      return unsaved(messageOf(error));
    }
  });
  const { path } = destination;
  if (!path) return destination;
  const tool: string = /\.docx$/i.test(path) ? 'write_docx' : 'write_file';
  const outcome = await ctx.invoke(tool, { path, content });
  if (outcome.kind === 'failed') return unsaved(outcome.reason);
  const { notes } = outcome.kind === 'produced' && isTable(outcome.value) ? outcome.value : { notes: [] };
  return { ...destination, remarks: Array.isArray(notes) ? notes.map(String) : [] };
}
