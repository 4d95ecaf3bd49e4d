// Where a finished document goes.
import { lstatSync, statSync } from 'node:fs';
import { posix, resolve } from 'node:path';
import { textOf } from 'heddle/pack';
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

/** The file that the user named, or else a name that nothing has yet. */
function destinationOf(outline: Outline, job: WritingJob, workspace: string): Destination {
  const at = (path: string) => resolve(workspace, expandHome(path));
  const taken = (path: string) => lstatSync(at(path), { throwIfNoEntry: false }) !== undefined;
  const unused = (stem: string) => {
    const extension = outline.format === 'docx' ? '.docx' : '.md';
    let path = stem + extension;
    for (let n = 2; taken(path); n++) path = `${stem}-${n}${extension}`;
    return { path, replaces: false };
  };

  const named = asNamed(outline.path, job);
  if (!named) return unused(nameFrom(outline.title));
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
  return { path: named, replaces: taken(named) };
}

export type Saved = Partial<Destination>;

/** Gives no path if the document was not saved. */
export async function save(job: WritingJob, outline: Outline, content: string): Promise<Saved> {
  const { place, guards } = job.ctx;
  if (place.workspace === null || place.readOnly || guards.readOnly) return {};
  const unsaved = (reason: string) => ({ note: `It could not be saved. ${reason.replace(/^Error: /, '')}` });
  let destination: Destination;
  try {
    destination = destinationOf(outline, job, place.workspace);
  } catch (error) {
    return unsaved(messageOf(error));
  }
  const { path } = destination;
  const { failed, text } = await job.call(/\.docx$/i.test(path) ? 'write_docx' : 'write_file', { path, content });
  return failed ? unsaved(text) : destination;
}
