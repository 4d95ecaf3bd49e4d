import type { Prompt } from 'heddle/pack';

export const projectPrompts: Readonly<Record<string, Prompt>> = {
  'code.practice': () => `Working in a codebase:
- Read the code and its tests before you change them. Follow the project's style, and use what it already has.
- Fix the cause, with the smallest change that does the whole job. Leave unrelated code, and changes that you did not make, as they are.
- Never weaken a test or special-case its input. If you believe that a test is wrong, say so.
- Commit, branch or push only when asked. Use git as usual, with no editor or pager, and stage only what the user meant.
- In your answer, say what changed and why, cite code as path:line, and do not repeat the diff.`,

  'code.platform': ({ platform, confinement }) => `Commands run on ${platform}, ${confinement}`,

  'code.layout': ({ layout }) =>
    `The workspace's files as this turn began, git-ignored ones aside (a folder has its count):\n${layout}`,

  'code.empty': () => 'The workspace is empty.',

  'code.git': ({ state }) => `Git's state as this turn began:\n${state}`,
};
