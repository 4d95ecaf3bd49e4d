import { createHash, hash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { parse, TomlError } from 'smol-toml';
import * as z from 'zod';
import { readBounded } from '../../../lib/bounded-file.ts';
import { decodeText } from '../../../lib/decode.ts';
import { formatBytes, formatCount } from '../../../lib/format.ts';
import { isInside, realFolder } from '../../../lib/paths.ts';
import { suggest } from '../../../lib/suggest.ts';
import { LEVELS } from './options.ts';

// Reads and checks the folder of one task.

const text = (maxLength: number) => z.string().trim().min(1, 'it is empty').max(maxLength);

const manifest = z.strictObject({
  instruction: text(100_000),
  level: z.enum(LEVELS),
  kind: z.string().regex(/^[\w-]{1,30}$/, 'expected one word, such as code, documents or data'),
  checks: z.array(text(10_000)).max(20).default([]),
  index: z.array(text(1000)).max(100).default([]),
  checker_seconds: z.number().positive().max(3600).default(60),
});

type Manifest = z.output<typeof manifest>;

async function parseToml(path: string): Promise<Record<string, unknown>> {
  const source = await decodeText(readBounded(path, 1));
  if (source === undefined) throw new Error('task.toml is not text. Save it as UTF-8.');
  try {
    return parse(source);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const [problem] = error.message.replace('Invalid TOML document: ', '').split('\n');
    throw new Error(`task.toml line ${error.line} is not valid TOML (${problem}).`);
  }
}

export async function readManifest(path: string): Promise<Manifest> {
  const values = await parseToml(path);
  const parsed = manifest.safeParse(values);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.flatMap((issue) => {
    if (issue.code === 'unrecognized_keys')
      return issue.keys.map((key) => `unknown key "${key}". ${suggest(key, Object.keys(manifest.shape))}`);
    const key = String(issue.path[0]);
    return key in values
      ? `bad value for "${key}": ${issue.message.replace(/^Invalid \w+: /, '')}.`
      : `"${key}" is required.`;
  });
  throw new Error(`in task.toml, ${problems.join(' Also, ')}`);
}

const MAX_FILES = 5000;
const MAX_BYTES = 100_000_000;

function* filesUnder(folder: string): Generator<string> {
  for (const entry of readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) yield* filesUnder(path);
    else if (entry.isFile()) yield path;
    // A link could lead from the starting files to the checker, or to content that the digest does not cover.
    else throw new Error(`${path} is a link or a special file. Put a plain file in its place.`);
  }
}

/** A digest of the names, contents and executable bits of the files in a folder, wherever that is. */
function digestOf(folder: string): string {
  const digest = createHash('sha256');
  let files = 0;
  let bytes = 0;
  for (const path of filesUnder(folder)) {
    const { size, mode } = statSync(path);
    bytes += size;
    if (++files > MAX_FILES || bytes > MAX_BYTES) {
      const limit = `${formatCount(MAX_FILES)} files and ${formatBytes(MAX_BYTES)}`;
      throw new Error(`${folder} is over the limit of ${limit}. Leave out what the task does not need.`);
    }
    digest.update(JSON.stringify([path.slice(folder.length), mode & 0o100, hash('sha256', readFileSync(path))]));
  }
  return digest.digest('hex');
}

export const keyOf = (value: unknown): string => hash('sha256', JSON.stringify(value)).slice(0, 24);

export const MANIFEST = 'task.toml';
/** A folder beside the tasks, whose files every checker gets. */
const SHARED = '_shared';

const INTERPRETERS: Readonly<Record<string, string>> = { 'check.mjs': 'node', 'check.py': 'python3', 'check.sh': 'sh' };

export interface Task extends Manifest {
  readonly name: string;
  /** Changes with any of its content. */
  readonly key: string;
  readonly folder: string;
  readonly files: string;
  readonly checker: { readonly folders: readonly string[]; readonly script: string; readonly interpreter: string };
  readonly solution: { readonly files?: string; readonly answer?: string };
}

export const isFolder = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
const isFile = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isFile() ?? false;

function checkerOf(folder: string, shared: readonly string[]): Task['checker'] {
  const own = join(folder, 'checker');
  const [found, another] = Object.entries(INTERPRETERS).filter(([name]) => isFolder(own) && isFile(join(own, name)));
  if (!found || another) throw new Error(`checker/ must hold exactly one of ${Object.keys(INTERPRETERS).join(', ')}.`);
  return { folders: [...shared, own], script: found[0], interpreter: found[1] };
}

function solutionOf(folder: string): Task['solution'] {
  const [files, answer] = [join(folder, 'solution/files'), join(folder, 'solution/answer.txt')];
  if (!existsSync(files) && !existsSync(answer))
    throw new Error('there is no reference solution. Add solution/files/, solution/answer.txt or both.');
  return { files: isFolder(files) ? files : undefined, answer: isFile(answer) ? answer : undefined };
}

function checkStart(files: string, { index }: Manifest): void {
  if (existsSync(files) && !isFolder(files)) throw new Error('files must be a folder, which holds the starting files.');
  const settings = ['heddle.toml', '.mcp.json'].find((name) => existsSync(join(files, name)));
  if (settings) throw new Error(`files/${settings} would change the settings that are being measured. Remove it.`);
  const stray = index.find((path) => !isInside(files, resolve(files, path)) || !existsSync(join(files, path)));
  if (stray) throw new Error(`"index" names ${stray}, which is not in files/. Give a path relative to that folder.`);
}

/** Throws the first thing that is wrong with a task's folder. */
export async function readTask(path: string): Promise<Task> {
  const folder = realFolder(path);
  if (!isFile(join(folder, MANIFEST)))
    throw new Error(`there is no ${MANIFEST}. Add one, or start the folder's name with "_" to have it passed over.`);
  const name = basename(path);
  const shared = [join(dirname(path), SHARED)].filter(isFolder).map(realFolder);
  const key = keyOf([name, ...[folder, ...shared].map(digestOf)]);
  const manifest = await readManifest(join(folder, MANIFEST));
  const files = join(folder, 'files');
  checkStart(files, manifest);
  return { ...manifest, name, key, folder, files, checker: checkerOf(folder, shared), solution: solutionOf(folder) };
}
