import { existsSync, mkdirSync, readFileSync, readlinkSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import { clip } from '../../../lib/clip.ts';
import { messageOf, systemCode } from '../../../lib/errors.ts';
import { lstatIfPresent, tryRead } from '../../../lib/file-system.ts';
import { replaceFile } from '../../../lib/write-file.ts';
import { settingsInFile } from '../../sandbox/toolchains/git-settings.ts';
import type { Author } from '../../snapshots/store/records.ts';
import { HookFiles } from '../hook-files.ts';
import type { GitState, Repository } from '../repository.ts';
import { differingKeys, type Facts, factsOf } from '../restore-state.ts';
import { copyIn, privateConfig } from './copy-in.ts';
import { readState, STATE_NAMES } from './read-state.ts';
import { type TakeBack, takeBack } from './take-back.ts';
import { UntrustedFolder } from './untrusted-folder.ts';

export interface GitMount {
  readonly source: string;
  readonly target: string;
  readonly isWritable?: boolean;
}

/** What another process needs, to finish the work of one that was killed. */
interface Saved {
  readonly top: string;
  /** The state that both directories last had. */
  readonly base: GitState;
}

const SETTINGS = ['config', 'info/exclude', 'info/attributes', 'info/sparse-checkout'];

const SIGNING = ['commit.gpgsign', 'tag.gpgsign', 'tag.forcesignannotated'];
const NOT_SIGNED =
  'Commits and tags that are made in the sandbox are not signed, since it has no keys. The user can sign the commits with: git rebase --force-rebase --gpg-sign BASE';
const DEPTH = "a fetch that changes the clone's depth must run outside the sandbox";

export const savedIn = (scratch: string): Saved | undefined =>
  tryRead(() => deserialize(readFileSync(join(scratch, 'saved'))));

/** The git directory that commands see in place of a repository's own. It borrows the real objects. */
export class PrivateRepository {
  /** It is replaced when its folder is moved. */
  repository: Repository;
  hookFiles: HookFiles;
  readonly scratch: string;
  readonly #folder: UntrustedFolder;
  /** Real folders that are shown inside it, read-only. A command cannot put a link where one is mounted. */
  readonly #shown: string[] = [];
  #base: GitState;
  #baseFacts: Facts | undefined;
  #config: string | undefined;
  #stamps = { real: '', state: '', settings: '' };
  readonly #reported = new Set<string>();

  constructor(repository: Repository, scratch: string) {
    this.repository = repository;
    this.hookFiles = new HookFiles(repository);
    this.scratch = scratch;
    this.#folder = new UntrustedFolder(join(scratch, 'git'));
    this.#base = savedIn(scratch)?.base ?? new Map();
  }

  static create(repository: Repository, scratch: string): PrivateRepository {
    const made = new PrivateRepository(repository, scratch);
    mkdirSync(made.#folder.path);
    for (const name of ['hooks', 'modules']) {
      const [real, own] = [made.#realPathOf(name), join(made.#folder.path, name)];
      const stats = lstatIfPresent(real);
      if (stats?.isSymbolicLink()) symlinkSync(resolve(real, '..', readlinkSync(real)), own);
      else if (stats?.isDirectory()) made.#shown.push(name);
    }
    made.update();
    return made;
  }

  get mounts(): GitMount[] {
    const { own, common } = this.repository;
    const lent = ['objects', 'lfs'].filter((name) => lstatIfPresent(join(common, name))?.isDirectory());
    const shown = this.#shown.filter((name) => existsSync(this.#realPathOf(name)));
    return [
      { source: this.#folder.path, target: own, isWritable: true },
      ...lent.map((name) => ({ source: join(common, name), target: join(this.#lentAt, name) })),
      ...shown.map((name) => ({ source: this.#realPathOf(name), target: join(own, name) })),
    ];
  }

  /** Brings it up to date, if the real one has changed. What commands did must have been taken back. */
  update(): void {
    const real = this.#realStamp();
    if (real === this.#stamps.real) return;
    // A kill halfway would otherwise look like a command that deleted every branch.
    replaceFile(join(this.scratch, 'saved'), Buffer.alloc(0));
    const base = copyIn(this.repository, this.#folder, join(this.#lentAt, 'objects'));
    this.#config = privateConfig(this.hookFiles.settings);
    this.#folder.write('config', this.#config);
    this.#setBase(base);
    this.#stamps = { real, ...this.#ownStamps() };
  }

  /** Gives what to say of anything that was not kept. If no command has touched git, it only compares stamps. */
  async takeBack(
    { runId }: Author,
    how: Pick<TakeBack, 'accepted' | 'consents' | 'record'>,
  ): Promise<string | undefined> {
    const [before, stamps] = [this.#stamps, this.#ownStamps()];
    if (stamps.state === before.state && stamps.settings === before.settings) return undefined;
    const { repository, hookFiles, scratch } = this;
    const wasCurrent = this.#realStamp() === before.real;
    this.#stamps = { real: '', ...stamps };
    try {
      const { state, dropped } = readState(this.#folder, this.#base);
      const from = this.#baseFacts ?? factsOf(this.#base, repository, scratch);
      const to = factsOf(state, repository, scratch);
      await takeBack(from, to, { ...how, repository, hookFiles, scratch, runId, folder: this.#folder });
      this.#setBase(state, to);
      if (stamps.settings !== before.settings) dropped.push(...this.#takeSettings());
      if (wasCurrent) this.#stamps.real = this.#realStamp();
      if (this.#hasOtherDepth()) dropped.push(`the history that was fetched (${DEPTH})`);
      const news = [...new Set(dropped)].filter((name) => !this.#reported.has(name));
      for (const name of news) this.#reported.add(name);
      const notKept =
        news.length > 0 &&
        `Git's settings, and whatever else could make it run a program, stay in the sandbox and do not last. Not kept: ${clip(news.join(', '), 500)}.`;
      return [notKept, this.#unsigned(from, to)].filter(Boolean).join('\n');
    } catch (error) {
      const reason =
        systemCode(error) === 'git_failed' && this.#hasOtherDepth()
          ? DEPTH
          : clip(messageOf(error).replace(/\.$/, ''), 1000);
      return `What that did in git was not kept, because ${reason}. The files stay as they are. See git status.`;
    }
  }

  /** A user whose git signs for them would take the signature for granted. They are told once. */
  #unsigned(from: Facts, to: Facts): string | undefined {
    const known = new Set(from.values());
    const isNew = ([key, id]: [string, string]) => /^(commit$|refs\/(heads|tags)\/)/.test(key) && !known.has(id);
    const isOn = (name: string) =>
      /^(true|yes|on|1)$/i.test(this.hookFiles.settings.findLast(({ key }) => key === name)?.value ?? '');
    if (this.#reported.has(NOT_SIGNED) || !SIGNING.some(isOn) || ![...to].some(isNew)) return undefined;
    this.#reported.add(NOT_SIGNED);
    return NOT_SIGNED;
  }

  /** It is never carried over: a commit that is wrongly marked as the first would hide all that came before it. */
  #hasOtherDepth(): boolean {
    const idsIn = (folder: UntrustedFolder) =>
      String(folder.read('shallow') ?? '')
        .split('\n')
        .sort()
        .join();
    return idsIn(this.#folder) !== idsIn(new UntrustedFolder(this.repository.common));
  }

  /** Keeps which branch tracks which, and names the other settings that were changed. */
  #takeSettings(): string[] {
    const { git } = this.repository;
    const parse = (text: Buffer | string) => {
      writeFileSync(join(this.scratch, 'config'), text);
      return new Map(settingsInFile(git, join(this.scratch, 'config'))?.map(({ key, value }) => [key, value]));
    };
    if (this.#config === undefined) return [];
    const config = String(this.#folder.read('config') ?? '');
    const [before, after] = [parse(this.#config), parse(config)];
    this.#config = config;
    const remotes = this.hookFiles.settings.flatMap(({ key }) => /^remote\.(.+)\.url$/.exec(key)?.[1] ?? []);
    const isTracking = (key: string, value: string | undefined) =>
      /^branch\..+\.(remote|merge)$/.test(key) &&
      (value === undefined || (key.endsWith('merge') ? /^refs\/\S+$/.test(value) : ['.', ...remotes].includes(value)));
    const changed = differingKeys(before, after);
    for (const key of changed.filter((each) => isTracking(each, after.get(each))))
      git.ask('config', '--local', ...(after.has(key) ? [key, after.get(key) ?? ''] : ['--unset-all', key]));
    const { own, common } = this.repository;
    const isSame = (name: string) =>
      String(this.#folder.read(name)) === String(new UntrustedFolder(/sparse/.test(name) ? own : common).read(name));
    return [
      ...changed.filter((key) => !isTracking(key, after.get(key))),
      ...SETTINGS.slice(1).filter((name) => !isSame(name)),
    ];
  }

  #setBase(base: GitState, facts?: Facts): void {
    [this.#base, this.#baseFacts] = [base, facts];
    replaceFile(join(this.scratch, 'saved'), serialize({ top: this.repository.top, base } satisfies Saved));
  }

  get #lentAt(): string {
    return `/run/git/${basename(this.scratch)}`;
  }

  #realPathOf(name: string): string {
    return join(name === 'hooks' ? this.repository.common : this.repository.own, name);
  }

  #realStamp(): string {
    const { repository } = this;
    return (
      repository.stamp(['refs/remotes', 'refs/notes']) +
      new UntrustedFolder(repository.common).stamp([...SETTINGS, 'shallow'])
    );
  }

  #ownStamps() {
    return { state: this.#folder.stamp([...STATE_NAMES, 'shallow']), settings: this.#folder.stamp(SETTINGS) };
  }
}
