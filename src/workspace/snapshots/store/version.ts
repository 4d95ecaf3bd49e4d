/**
 * What is at a path, as one string that can be stored and compared: `KIND:MODE:CONTENT`. Null is nothing at all.
 *
 * | Kind | Is | Its content |
 * |---|---|---|
 * | `file`, `link` | | A digest. One that starts with `!` stands for bytes that were not kept. |
 * | `folder` | | |
 * | `uncovered` | A folder that a tool can make again, whose files are not followed | Its identity |
 * | `git` | A `.git` | Its inode |
 * | `state` | A part of a repository's state, at `.git/NAME` | A digest |
 */
export type Version = string | null;

export interface Change {
  readonly path: string;
  readonly before: Version;
  readonly after: Version;
}

export const versionOf = (kind: string, mode: number, content = ''): string =>
  `${kind}:${(mode & 0o7777).toString(8)}:${content}`;

export function partsOf(version: Version): { kind?: string; mode: number; content: string } {
  const [kind, mode = '0', content = ''] = version?.split(':') ?? [];
  return { kind, mode: Number.parseInt(mode, 8), content };
}

export const kindOf = (version: Version): string | undefined => version?.slice(0, version.indexOf(':'));

export const isLost = (version: Version): boolean => version?.includes(':!') ?? false;

export const isLarge = (version: Version): boolean => version?.includes(':!large') ?? false;

export const hasContent = (version: Version): boolean => /^(file|link):/.test(version ?? '');

export const isOfKind = ({ before, after }: Change, kind: string): boolean =>
  kindOf(before) === kind || kindOf(after) === kind;

/** Whether it is a change to a file, a link or a folder. */
export const isPlain = (change: Change): boolean =>
  !['uncovered', 'git', 'state'].some((kind) => isOfKind(change, kind));

export const changesContent = ({ before, after }: Change): boolean =>
  before !== after && (hasContent(before) || hasContent(after));

export interface FileVersion {
  readonly kind: 'file' | 'link';
  readonly mode: number;
  /** A file's bytes or a link's target. Undefined if it was too large to keep. */
  readonly content: Buffer | undefined;
}

/** Undefined for what is neither a file nor a link. */
export function fileOf(version: Version, read: (digest: string) => Buffer | undefined): FileVersion | undefined {
  const { kind, mode, content } = partsOf(version);
  return kind === 'file' || kind === 'link' ? { kind, mode, content: read(content) } : undefined;
}

export const isFolder = (version: Version): boolean => kindOf(version) === 'folder';
