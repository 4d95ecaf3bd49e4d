import type { Files, FileVersion, WorkspaceCopy } from 'heddle/pack';
import { isCode, isProse } from '../classify-files.ts';
import { changesOnlyComments } from '../source/comments.ts';
import { withTestsOf } from '../source/inline-tests.ts';
import type { TestEdits, TreeName } from './classify-tests.ts';
import { replacementsIn } from './replaced-tests.ts';
import type { Role } from './roles.ts';

/** A file that differs from the original, by its path from the workspace. */
export interface Change {
  readonly path: string;
  readonly before: FileVersion | undefined;
  /** It was built from the other files, and so goes back with the source. */
  readonly isOutput?: boolean;
}

interface SourceChange {
  readonly path: string;
  readonly before: string;
  readonly after: string;
}

interface TestChange {
  readonly path: string;
  readonly existed: boolean;
}

/** Each tree is given by how it differs from the final one. */
export interface Trees extends Readonly<Record<TreeName, Files>>, TestEdits {
  /** The source files that changed in more than comments and inline tests. */
  readonly source: readonly SourceChange[];
  /** The files whose tests changed. */
  readonly tests: readonly TestChange[];
  readonly setup: readonly TestChange[];
  /** Some source changed only in its comments. */
  readonly hasComments: boolean;
}

/** Empty for a file that is not there. Undefined for one that would not come back whole from text. */
export function textOf(version: FileVersion | undefined): string | undefined {
  if (!version) return '';
  const text = version.kind === 'file' ? version.content?.toString() : undefined;
  return text?.includes('\uFFFD') || text?.includes('\0') ? undefined : text;
}

export const withText = (version: FileVersion | undefined, text: string): FileVersion => ({
  kind: 'file',
  mode: version?.mode ?? 0o644,
  content: Buffer.from(text),
});

export function treesOf(
  changes: readonly Change[],
  roleOf: (path: string, after: string) => Role,
  copy: WorkspaceCopy,
): Trees {
  const tree = () => new Map<string, FileVersion | undefined>();
  const [original, withoutChange, oldTests] = [tree(), tree(), tree()];
  const found = {
    source: [] as SourceChange[],
    tests: [] as TestChange[],
    setup: [] as TestChange[],
    hasComments: false,
  };

  function addSource(path: string, was: FileVersion | undefined): void {
    const now = copy.read(path);
    const [before, after] = [textOf(was), textOf(now)];
    if (before === undefined || after === undefined || !was || !now || was.mode !== now.mode) {
      if (!was && after && changesOnlyComments(path, '', after)) found.hasComments = true;
      else {
        withoutChange.set(path, was);
        found.source.push({ path, before: before ?? '', after: after ?? '' });
      }
      return;
    }
    // Some languages keep tests in the file that they test.
    const [oldSource, newSource] = [withTestsOf(path, before, after), withTestsOf(path, after, before)];
    if (!changesOnlyComments(path, newSource, after) && newSource !== after) {
      oldTests.set(path, withText(now, newSource));
      found.tests.push({ path, existed: true });
    }
    if (oldSource === after) return;
    if (changesOnlyComments(path, oldSource, after)) found.hasComments = true;
    else {
      withoutChange.set(path, oldSource === before ? was : withText(was, oldSource));
      found.source.push({ path, before, after });
    }
  }

  for (const { path, before, isOutput } of changes) {
    original.set(path, before);
    const role = roleOf(path, isOutput ? '' : (textOf(copy.read(path)) ?? ''));
    if (isOutput && role !== 'setup') continue;
    if (role === 'source') addSource(path, before);
    else if (role !== 'manifest') {
      oldTests.set(path, before);
      found[role === 'test' ? 'tests' : 'setup'].push({ path, existed: before !== undefined });
    }
  }
  // Output that differs although its source does not would otherwise pass for a change.
  if (found.source.some(({ path }) => !isProse(path)))
    for (const { path, before, isOutput } of changes)
      if (isOutput && !oldTests.has(path)) withoutChange.set(path, before);
  const editedData = found.setup.length === 0 && found.tests.some(({ existed }) => existed);
  const removesTests = found.tests.some(({ path }) => isCode(path) && !copy.digests.has(path));
  const isEdited = (file?: string) => editedData || found.tests.some(({ path }) => path === file);
  const isReplaced = replacementsIn(
    found.tests.map(({ path }) => ({ before: textOf(original.get(path)) ?? '', after: textOf(copy.read(path)) ?? '' })),
  );
  return {
    final: new Map(),
    original,
    withoutChange,
    oldTests,
    ...found,
    isEdited,
    isReplaced,
    changesTests: found.tests.length > 0,
    removesTests,
  };
}
