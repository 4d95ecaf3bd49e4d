import { existsSync, mkdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import {
  type Context,
  defineCommand,
  failed,
  frontEndOf,
  nothing,
  notice,
  type Prompt,
  produced,
  renderPrompt,
  runOf,
  textOf,
  warning,
} from 'heddle/pack';
import * as z from 'zod';
import { readText } from '../../lib/bounded-file.ts';
import { messageOf } from '../../lib/errors.ts';
import { formatBytes } from '../../lib/format.ts';
import { gitRoot, realPath } from '../../lib/paths.ts';
import { ownWords } from '../../lib/piped.ts';
import { replaceFile } from '../../lib/write-file.ts';

// Notes are what a person has asked to have remembered. They are Markdown files in Heddle's home, where no command can write.

const MAX_BYTES = 16_000;
/** A file that was edited past the limit is still read, up to this. */
const MAX_READ_BYTES = 64_000;
const ASKS_TO_REMEMBER =
  /\b(remember|memori[sz]e|(don['’]?t|do not|never) forget|from now on|make a note|for next time)\b/i;

export const notePrompts: Readonly<Record<string, Prompt>> = {
  'notes.kept': ({ notes }) =>
    `The user has asked you to remember these notes. Of two that disagree, the later wins.\n${notes}`,
};

const generalFile = ({ home }: Context) => join(home, 'notes.md');

/** A repository's subfolders share its notes. */
function projectFile({ home, place: { workspace } }: Context): string | undefined {
  if (workspace === null) return undefined;
  const root = gitRoot(workspace) ?? workspace;
  const digest = process.getBuiltinModule('node:crypto').hash('sha256', root).slice(0, 12);
  return join(
    home,
    'notes',
    `${basename(root)
      .replace(/[^\w.-]/g, '_')
      .slice(0, 60)}-${digest}.md`,
  );
}

const read = async (file: string) => (existsSync(file) ? readText(file, MAX_READ_BYTES) : '');

/** Notes for every project are personal, so a server's clients and a worker's runs do not get them. */
export async function noteInstructions(ctx: Context): Promise<string | undefined> {
  const files = [frontEndOf(ctx).inPerson && generalFile(ctx), existsSync(join(ctx.home, 'notes')) && projectFile(ctx)];
  const leaveOut = (error: unknown) => void ctx.emit(warning(`Going on without some notes. ${messageOf(error)}`));
  const texts = await Promise.all(files.map((file) => (file ? read(file).catch(leaveOut) : undefined)));
  const notes = texts.flatMap((text) => text?.trim() || []).join('\n');
  return notes ? renderPrompt(ctx, 'notes.kept', { notes }) : undefined;
}

/** Whether the person's own words in this turn ask for a note. A page or a file could ask too, and a note outlasts the run. */
function wasAskedFor(ctx: Context): boolean {
  const run = runOf(ctx);
  if (!run || run.parent) return false;
  const { messages, start } = run.state;
  const said = messages.flatMap(({ role, note, parts }) => (role === 'user' && !note ? textOf(parts) : []));
  // What a /command stands for was written by the project, and may quote a diff or a file.
  return [start.goal, ...said.filter((text) => text !== start.prompt)].some((text) =>
    ASKS_TO_REMEMBER.test(ownWords(text)),
  );
}

export const rememberNote = defineCommand({
  name: 'remember',
  description: 'Save a note that every later session is given.',
  permissions: ['write'],
  permissionsFor: async (_input, ctx) => ({
    permissions: [],
    ask: ctx.caller === 'cli' || wasAskedFor(ctx) ? [] : ['write'],
    why: 'Every later session would be given this note.',
  }),
  paths: () => [],
  surfaces: ['cli', 'model'],
  group: { name: 'notes', description: 'remember what the user asks you to', cue: ASKS_TO_REMEMBER },
  available: (ctx) => frontEndOf(ctx).inPerson === true,
  input: () =>
    z.strictObject({
      note: z.string().trim().min(1).max(2000).describe('A sentence that makes sense by itself'),
      everywhere: z.boolean().optional().describe('For every project, and not this one alone'),
    }),
  async run({ note, everywhere }, ctx) {
    const file = (!everywhere && projectFile(ctx)) || generalFile(ctx);
    const [before, line] = [await read(file), `- ${note.replace(/\s+/g, ' ')}\n`];
    if (`\n${before}\n`.includes(`\n${line}`)) return produced({ file });
    const text = (/[^\n]$/.test(before) ? '\n' : '') + line;
    if (Buffer.byteLength(before + text) > MAX_BYTES)
      return failed(
        'too_large',
        `${file} would be over the limit of ${formatBytes(MAX_BYTES)}. Remove some notes from it.`,
      );
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    replaceFile(realPath(file), Buffer.from(before + text), { mode: 0o600 });
    if (ctx.caller !== 'cli') ctx.emit(notice(`Remembered in ${file}, which you can edit:\n${line.trimEnd()}`));
    return produced({ file });
  },
  observe: () => 'Saved.',
  render: ({ file }) => `Remembered in ${file}, which you can edit.`,
  cli: { positional: ['note'] },
});

export const listNotes = defineCommand({
  name: 'notes',
  description: 'Show the notes that every session here is given, and the files to edit them in.',
  permissions: ['read'],
  input: () => z.strictObject({}),
  async run(_input, ctx) {
    const files = [generalFile(ctx), projectFile(ctx) ?? []].flat().filter(existsSync);
    if (files.length === 0) return nothing('There are no notes. To add one: heddle remember "TEXT"');
    return produced({
      notes: await Promise.all(files.map(async (file) => ({ file, text: (await read(file)).trim() }))),
    });
  },
  render: ({ notes }) => notes.map(({ file, text }) => `${file}\n${text}`).join('\n\n'),
});
