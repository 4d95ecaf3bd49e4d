import { addAbortListener } from 'node:events';
import { StringDecoder } from 'node:string_decoder';
import { type Context, type FileChange, type FileVersion, HeddleError, type Reach, Runner } from 'heddle/pack';
import { clip } from '../../../lib/clip.ts';
import {
  gitModeOf,
  MAX_GIT_SECONDS,
  type ProgramOptions,
  type ProgramResult,
  programResult,
} from '../../../lib/git.ts';

export type Program = (
  argv: readonly string[],
  options?: Pick<ProgramOptions, 'input' | 'mayFail'> & { readonly env?: Readonly<Record<string, string>> },
) => Promise<ProgramResult>;

const MAX_ERROR_LENGTH = 100_000;

/** Runs a program where the run's commands run. Whatever the repository can make git do, such as a hook, happens there. */
export function throughRunner(ctx: Context, reach: Reach): Program {
  return async (argv, { input, env, mayFail } = {}) => {
    const stdout: Buffer[] = [];
    // A hook or a filter may print without end, so the middle of what it says is dropped.
    let errors = '';
    const decoder = new StringDecoder();
    const onOutput = (data: Buffer, stream: string) => {
      if (stream === 'stdout') stdout.push(data);
      else errors = clip(errors + decoder.write(data), MAX_ERROR_LENGTH);
    };
    const child = await (await ctx.require(Runner)).spawn({ argv, env, ...reach, onOutput });
    const limit = AbortSignal.any([ctx.signal, AbortSignal.timeout(MAX_GIT_SECONDS * 1000)]);
    using _listening = addAbortListener(limit, () => void child.kill());
    if (input) child.write(input);
    child.endInput();
    const code = await child.exited;
    ctx.signal.throwIfAborted();
    return programResult(argv, { code, bytes: Buffer.concat(stdout), errors }, mayFail);
  };
}

type Content = Buffer | undefined;

const same = (a: Content, b: Content) => (a && b ? a.equals(b) : a === b);

const LINK = '120000';

function contentOf(path: string, version: FileVersion | undefined): Content {
  if (version && !version.content)
    throw new HeddleError('too_large', `${path} is too large to commit. Delete it, or add it to .gitignore.`);
  return version?.content;
}

/** Builds a commit's tree in an index and an object folder of its own, apart from what the user has staged. */
export class Stage {
  readonly run: Program;
  readonly folder: string;
  /** The blobs of files that are staged without some work of the user's that is in them. */
  readonly partial = new Map<string, string>();
  readonly #head: string | undefined;

  constructor(run: Program, folder: string, objects: string, head: string | undefined) {
    const own = {
      GIT_INDEX_FILE: `${folder}/index`,
      GIT_OBJECT_DIRECTORY: folder,
      GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects),
    };
    this.run = (argv, options) => run(argv, { ...options, env: own });
    this.folder = folder;
    this.#head = head;
  }

  async write(name: string, content: Buffer | string): Promise<string> {
    await this.run(['sh', '-c', 'cat > "$1"', 'sh', `${this.folder}/${name}`], { input: content });
    return `${this.folder}/${name}`;
  }

  /** Stages the last commit's version of a file with the run's changes made to it, and nobody else's. */
  async add(path: string, changes: readonly FileChange[]): Promise<void> {
    const entry =
      this.#head && (await this.run(['git', '--literal-pathspecs', 'ls-tree', '-z', this.#head, '--', path])).text;
    const [, headMode, id = ''] = /^(\d+) blob (\w+)/.exec(entry ?? '') ?? [];
    let content: Content = headMode
      ? (await this.run(['git', 'cat-file', ...(headMode === LINK ? ['blob'] : ['--filters', `--path=${path}`]), id]))
          .bytes
      : undefined;
    // Some of the steps may be committed already.
    const next = changes.findLastIndex(({ before }) => content && same(content, before?.content));
    const done = changes.findLastIndex(({ after }) => (after ? content && same(content, after.content) : !content));
    for (const change of changes.slice(Math.max(next, done + 1))) {
      const [before, after] = [contentOf(path, change.before), contentOf(path, change.after)];
      content = same(content, before) || same(content, after) ? after : await this.#merge(path, content, before, after);
    }

    const last = changes.at(-1)?.after;
    if (!content || !last) return void (await this.run(['git', 'update-index', '--force-remove', '--', path]));
    const filter = last.kind === 'link' ? '--no-filters' : `--path=${path}`;
    const { text: blob } = await this.run(['git', 'hash-object', '-w', '--stdin', filter], { input: content });
    const changedMode = changes.some(
      ({ before, after }) => !before || !after || gitModeOf(before) !== gitModeOf(after),
    );
    const mode = (!changedMode && headMode) || gitModeOf(last);
    await this.run(['git', 'update-index', '--add', '--replace', '--cacheinfo', mode, blob, path]);
    if (!same(content, last.content)) this.partial.set(path, blob);
  }

  async #merge(path: string, ours: Content, base: Content, theirs: Content): Promise<Buffer> {
    if (ours && base && theirs) {
      const files = [
        await this.write('ours', ours),
        await this.write('base', base),
        await this.write('theirs', theirs),
      ];
      const merged = await this.run(['git', 'merge-file', '--stdout', ...files], { mayFail: true });
      if (merged.code === 0) return merged.bytes;
    }
    const problem = `${path} has uncommitted work from outside this session, and its own changes cannot be told apart from it`;
    throw new HeddleError('conflict', `Nothing was committed: ${problem}. Ask the user to commit it.`);
  }
}
