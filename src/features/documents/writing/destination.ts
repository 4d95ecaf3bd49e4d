import { lstatSync, statSync } from 'node:fs';
import { posix, resolve } from 'node:path';
import { textOf } from 'heddle/pack';
import { expandHome } from '../../../lib/paths.ts';
import { ownWords } from '../../../lib/piped.ts';
import type { WorkflowJob } from './job.ts';
import type { Outline } from './outline.ts';

const WRITABLE = /^(\.(docx|md|markdown|mdx|txt))?$/i;
const LONGEST_NAME = 60;

/** The path as the user wrote it, if they did. A model's word alone never picks a file to replace. */
function asNamed(path: string, { goal, earlier }: WorkflowJob): string | undefined {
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
  return [...words.join('-')].slice(0, LONGEST_NAME).join('').replace(/-$/, '');
}

export interface Destination {
  readonly path: string;
  readonly replaces: boolean;
  readonly note?: string;
}

/** The file that the user named, or else a name that nothing has yet. */
export function destinationOf(outline: Outline, job: WorkflowJob, workspace: string): Destination {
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
