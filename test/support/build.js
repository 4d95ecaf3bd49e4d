// Builds the parts of dist/ that a test needs, when they are stale. Nobody has to build by hand.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { isStale, root, SIDE_PARTS } from '../../scripts/stamps.js';

const checked = new Set();

/** The clone's folder, once these parts of dist/ are up to date. */
export function built(...parts) {
  const stale = parts.filter((part) => !checked.has(part) && isStale(part));
  if (stale.length > 0) execFileSync(process.execPath, [join(root, 'scripts/build.js'), ...stale], { stdio: 'pipe' });
  for (const part of parts) checked.add(part);
  return root;
}

/** The path of the real `heddle`, which runs the bundle. */
export const launcher = () => join(built('bundle'), 'bin/heddle.js');

/** Vitest calls this once, before any test. */
export const setup = () => void built(...SIDE_PARTS);
