import { posix } from 'node:path';
import { isTable } from 'heddle/pack';
import { parseJson } from '../../../lib/json.ts';
import { globMatcher, isManifest, isSetup, isTest } from '../classify-files.ts';
import { executedBy, type ReadOriginal } from './scripts.ts';

/**
 * What a file is to the experiment.
 *
 * | Role | Is | Without the change | With the old tests |
 * |---|---|---|---|
 * | `source` | What the change is made of | As it was | As it is |
 * | `test` | Tests, their helpers and their data | As it is | As it was |
 * | `setup` | What chooses and runs the tests | As it is | As it was |
 * | `manifest` | What names the project and its dependencies | As it is | As it is |
 */
export type Role = 'source' | 'test' | 'setup' | 'manifest';

const DESCRIBES = /^(version|description|keywords|author|contributors|license|repository|bugs|homepage|files|engines)$/;
const DEPENDS = /dependencies$|^(overrides|resolutions)$/i;
const LISTS_INSTALLED =
  /(^|\/)(package-lock\.json|(pnpm-lock|yarn|uv|poetry)\.(yaml|lock)|[\w-]*requirements[\w-]*\.txt)$/;

/** What a package.json or a pyproject.toml says of the dependencies, and what else it says that could bear on a test. */
function partsOf(path: string, text: string): { dependencies: string; rest: string } | undefined {
  const name = posix.basename(path);
  if (name === 'pyproject.toml') {
    const lines = text.split('\n').filter((line) => !/^(version|description) *=/.test(line));
    const pins = (line: string) => /^\s*(dependencies *= *\[)?\s*["'][\w.[\]-]+ *[<>=~!]/.test(line);
    return { dependencies: lines.filter(pins).join(), rest: lines.filter((line) => !pins(line)).join() };
  }
  const manifest = name === 'package.json' && parseJson(text);
  if (!isTable(manifest)) return undefined;
  const part = (isIn: (key: string) => boolean) =>
    JSON.stringify(Object.entries(manifest).filter(([key]) => isIn(key)));
  return {
    dependencies: part((key) => DEPENDS.test(key)),
    rest: part((key) => !DEPENDS.test(key) && !DESCRIBES.test(key)),
  };
}

/** Whether a file's change asks for other installed packages. Every tree has the same ones. */
export const changesPackages = (path: string, before: string, after: string): boolean =>
  LISTS_INSTALLED.test(path) || partsOf(path, before)?.dependencies !== partsOf(path, after)?.dependencies;

/** `protect` is the user's setting. */
export function classifier(commands: readonly string[], read: ReadOriginal, protect: readonly string[]) {
  const [isExecuted, isProtected] = [executedBy(commands, read), globMatcher(protect)];
  return (path: string, after: string): Role => {
    const rest = partsOf(path, after)?.rest;
    const runsAsBefore = rest !== undefined && rest === partsOf(path, read(path))?.rest;
    if ((isManifest(path) || runsAsBefore) && !isProtected(path)) return 'manifest';
    if (isTest(path)) return 'test';
    if (isSetup(path) || isExecuted(path)) return 'setup';
    return isProtected(path) ? 'test' : 'source';
  };
}
