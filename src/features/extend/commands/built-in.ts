import type { Context, Prompt, RunInput } from 'heddle/pack';

/** A command that comes with Heddle. A file of the same name takes its place. */
export interface BuiltIn {
  readonly name: string;
  readonly description: string;
  readonly hint: string;
  flags(input: RunInput): Partial<RunInput>;
  /** The values for its prompt, which is `commands.NAME`. */
  values(rest: string, ctx: Context): Promise<Record<string, string>>;
}

export const BUILT_IN: readonly BuiltIn[] = [
  {
    name: 'review',
    description: 'Review the uncommitted changes, or a branch, a commit or paths',
    hint: '[branch | commit | paths] [what to look for]',
    flags: () => ({ readOnly: true }),
    values: async (rest, ctx) => (await import('./review.ts')).subjectOfReview(rest, ctx),
  },
  {
    name: 'init',
    description: 'Write AGENTS.md for this project, or improve it',
    hint: '[what to cover]',
    // No test can show that a page of prose is right.
    flags: ({ verify, requireVerified }) => ({ verify: verify ?? requireVerified }),
    values: async (wishes) => ({ wishes }),
  },
];

const also = (wishes: unknown) => (wishes ? `\n\nThe user adds: ${wishes}` : '');

export const commandsPrompts: Readonly<Record<string, Prompt>> = {
  'commands.review': ({ subject, wishes, diff }) => `Review ${subject}. Change nothing.

Look for what the author would want to fix before merging: wrong behaviour, cases that are missed, callers that break, security holes, lost data, and new behaviour that no test covers. Read the code around a change, and its callers, before you call it a fault. Leave out matters of taste, and faults that a change did not bring in, unless the project's rules ask for them.

Start with the findings, the most severe first, each in this form:
[critical|high|medium|low] path:line: what is wrong
and under it the input or situation that shows it, and the fix, in a sentence or two. If there are none, say so. End with a line on what you could not check. Do not retell the change.${also(wishes)}${diff ? `\n\n${diff}` : ''}`,

  'commands.init': ({
    wishes,
  }) => `Write AGENTS.md at the top of the workspace, for a coding agent that is new to this project. If there is one, improve it in place: keep what its authors decided, correct what is no longer true, and add only what is missing. Change no other file.

First read the README, the build and CI files, a little of the source and the tests, and any rules for other agents: CLAUDE.md, GEMINI.md, .cursorrules, .cursor/rules/, .github/copilot-instructions.md. Take in what those rules say that still holds.

Give the exact commands to set up, build, lint, run the tests and run one test; how the main parts fit together; and the conventions and traps that one file would not reveal. Every line must come from something that you read or ran. Leave out general advice, lists of files, and secrets. It is read at the start of every session, so aim for under 60 lines.

Answer in two or three lines: what you wrote, and which commands you did not run.${also(wishes)}`,
};
