import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { candidates } from './pick.js';

/** Takes a project's candidates in order until it has enough. It excludes only those that cannot be tested at all. */
export async function selectCommits(folders, project, tree, save) {
  project.commits ??= [];
  project.excluded ??= {};
  if (project.commits.length >= project.wanted) return;
  for (const id of candidates(tree.cwd, project)) {
    if (project.commits.includes(id) || project.excluded[id]) continue;
    tree.checkout(id);
    const failedInstall = await tree.install();
    const { code, stdout, stderr, seconds } = failedInstall ?? (await tree.suite());
    if (code === 0) project.commits.push(id);
    else {
      project.excluded[id] = failedInstall ? 'the dependencies cannot be installed' : 'its own suite does not pass';
      mkdirSync(join(folders.data, 'excluded'), { recursive: true });
      writeFileSync(join(folders.data, 'excluded', `${project.name}-${id}.log`), stdout + stderr);
    }
    save();
    console.log(project.name, id.slice(0, 8), project.excluded[id] ?? 'picked', `(${seconds.toFixed(1)} s)`);
    if (project.commits.length >= project.wanted) return;
  }
}
