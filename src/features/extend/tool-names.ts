/** The names by which Claude Code's files and hooks know Heddle's tools. The first is the one that a hook is told. */
export const CLAUDE_NAMES: Readonly<Record<string, readonly string[]>> = {
  shell: ['Bash'],
  job: ['BashOutput', 'KillShell'],
  read_file: ['Read', 'NotebookRead'],
  write_file: ['Write'],
  edit_file: ['Edit', 'MultiEdit', 'NotebookEdit'],
  apply_patch: ['Edit', 'MultiEdit'],
  grep: ['Grep'],
  list_files: ['Glob', 'LS'],
  fetch: ['WebFetch'],
  web_search: ['WebSearch'],
  delegate: ['Task', 'Agent'],
  read_skill: ['Skill'],
  ask_user: ['AskUserQuestion'],
  update_tasks: ['TodoWrite'],
};

/** Heddle's tools that go by a name, in any letter case. Any other name stands for itself. */
export function toolsNamed(name: string): string[] {
  const known = Object.entries(CLAUDE_NAMES).flatMap(([tool, names]) =>
    [tool, ...names].some((other) => other.toLowerCase() === name.toLowerCase()) ? tool : [],
  );
  // A command that goes on in the background is read and stopped with `job`.
  return known.includes('shell') ? [...known, 'job'] : known.length > 0 ? known : [name];
}
