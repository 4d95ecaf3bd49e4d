import { definePack, HealthCheck, provide, providePrompts, RunHooks } from 'heddle/pack';
import { translateCall } from './aliases.ts';
import { commit } from './commit/commit.ts';
import { applyPatch } from './files/apply-patch.ts';
import { editFile } from './files/edit-file.ts';
import { grep } from './files/grep.ts';
import { listFiles } from './files/list-files.ts';
import { readFile } from './files/read-file.ts';
import { writeFile } from './files/write-file.ts';
import { checkLanguageServers, diagnosticsHooks } from './language-server/diagnostics.ts';
import { codeMap } from './map/code-map.ts';
import { PROJECT_SECTIONS } from './project/instructions.ts';
import { projectPrompts } from './project/prompts.ts';
import { editSettings } from './settings.ts';
import { job } from './shell/job.ts';
import { python } from './shell/python.ts';
import { shell, shellInstructions } from './shell/shell.ts';

export const codePack = definePack({
  name: 'code',
  // To add a tool, copy files/list-files.ts and list it here. `locate` in tool.ts confines a path, and
  // `loadTextFile` in files/text-file.ts reads one. The model sees the tools in this order.
  commands: [readFile, listFiles, grep, writeFile, editFile, applyPatch, shell, job, python, commit, codeMap],
  settings: [editSettings],
  provides: [
    provide(HealthCheck, async () => (await import('./files/search.ts')).ripgrepVersion, { name: 'search' }),
    provide(RunHooks, () => ({ translateCall }), { name: 'aliases' }),
    provide(HealthCheck, () => checkLanguageServers, { name: 'language servers' }),
    provide(RunHooks, () => diagnosticsHooks, { name: 'diagnostics' }),
    provide(RunHooks, () => ({ instructions: shellInstructions }), { name: 'shell' }),
    ...Object.entries(PROJECT_SECTIONS).map(([name, instructions]) =>
      provide(RunHooks, () => ({ instructions }), { name }),
    ),
    ...providePrompts(projectPrompts),
  ],
});
