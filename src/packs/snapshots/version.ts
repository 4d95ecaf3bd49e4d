/**
 * What is at a path, as one string that can be stored and compared: `KIND:MODE:CONTENT`. The kind is `file`, `link`,
 * `folder` or `git`. The content is a digest; one that starts with `!` stands for bytes that could not be kept.
 * Null is nothing at all.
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

export const isLost = (version: Version): boolean => version?.includes(':!') ?? false;

export const hasContent = (version: Version): boolean => /^(file|link):/.test(version ?? '');

export const isAboutGit = ({ before, after }: Change): boolean =>
  [before, after].some((version) => partsOf(version).kind === 'git');
